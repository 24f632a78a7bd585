#include <algorithm>
#include <cmath>

#include "core/moments.h"
#include "core/statistics.h"
#include "experiment/report/stages.h"

namespace alula::report {
namespace {

constexpr double kBandShare = 0.8;

/// The steps at which any of the runs logged, or an even choice of them that keeps both ends.
std::vector<double> shared_steps(const std::vector<const Series*>& runs, std::size_t most_points) {
  std::vector<double> all;
  for (const Series* run : runs) all.insert(all.end(), run->steps.begin(), run->steps.end());
  std::ranges::sort(all);
  all.erase(std::unique(all.begin(), all.end()), all.end());
  if (all.size() <= most_points) return all;
  std::vector<double> chosen(most_points);
  for (std::size_t i = 0; i < most_points; ++i) {
    chosen[i] = all[i * (all.size() - 1) / (most_points - 1)];
  }
  return chosen;
}

/// Adds the run's value at each step. Gaps are bridged, but nothing is made up beyond its ends.
void add_values(const Series& run, const std::vector<double>& steps,
                std::vector<std::vector<double>>& by_step) {
  std::size_t next = 0;
  for (std::size_t i = 0; i < steps.size() && next < run.steps.size(); ++i) {
    const double edge = i + 1 < steps.size() ? std::lerp(steps[i], steps[i + 1], 0.5) : steps[i];
    Moments nearest;
    while (next < run.steps.size() && run.steps[next] <= edge) nearest.add(run.values[next++]);
    if (nearest.count() > 0) {
      by_step[i].push_back(nearest.mean());
    } else if (next > 0) {
      const double before = run.steps[next - 1];
      by_step[i].push_back(std::lerp(run.values[next - 1], run.values[next],
                                     (steps[i] - before) / (run.steps[next] - before)));
    }
  }
}

}  // namespace

std::map<std::string, std::vector<double>> make_curve(const Group& group, const std::string& metric,
                                                      std::size_t most_points) {
  std::vector<const Series*> runs;
  for (const RunRecord* run : group.runs) {
    if (run->metrics.contains(metric)) runs.push_back(&run->metrics.at(metric));
  }
  const std::vector<double> steps = shared_steps(runs, most_points);
  std::vector<std::vector<double>> by_step(steps.size());
  for (const Series* run : runs) add_values(*run, steps, by_step);
  std::map<std::string, std::vector<double>> curve = {{"steps", steps}};
  for (std::vector<double>& values : by_step) {
    std::ranges::sort(values);
    curve["middle"].push_back(interquartile_mean(values));
    if (group.runs.size() == 1) continue;
    curve["low"].push_back(quantile(values, (1 - kBandShare) / 2));
    curve["high"].push_back(quantile(values, (1 + kBandShare) / 2));
    curve["seeds"].push_back(static_cast<double>(values.size()));
  }
  return curve;
}

}  // namespace alula::report
