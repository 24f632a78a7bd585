#include "experiment/report/curves.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "core/moments.h"
#include "core/statistics.h"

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

/// The run's value at each of `steps`. Gaps are bridged, but nothing is made up beyond its ends.
std::vector<std::optional<double>> values_at(const Series& run, const std::vector<double>& steps) {
  std::vector<std::optional<double>> values(steps.size());
  std::size_t next = 0;
  for (std::size_t i = 0; i < steps.size() && next < run.steps.size(); ++i) {
    const double edge = i + 1 < steps.size() ? std::lerp(steps[i], steps[i + 1], 0.5) : steps[i];
    Moments nearest;
    while (next < run.steps.size() && run.steps[next] <= edge) nearest.add(run.values[next++]);
    if (nearest.count() > 0) {
      values[i] = nearest.mean();
    } else if (next > 0) {
      const double before = run.steps[next - 1];
      values[i] = std::lerp(run.values[next - 1], run.values[next],
                            (steps[i] - before) / (run.steps[next] - before));
    }
  }
  return values;
}

Curve make_curve(const std::vector<const Series*>& runs, std::size_t most_points) {
  Curve curve;
  curve.steps = shared_steps(runs, most_points);
  std::vector<std::vector<double>> by_step(curve.steps.size());
  for (const Series* run : runs) {
    const std::vector<std::optional<double>> values = values_at(*run, curve.steps);
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (values[i]) by_step[i].push_back(*values[i]);
    }
  }
  for (std::vector<double>& values : by_step) {
    std::ranges::sort(values);
    curve.middle.push_back(interquartile_mean(values));
    curve.low.push_back(quantile(values, (1 - kBandShare) / 2));
    curve.high.push_back(quantile(values, (1 + kBandShare) / 2));
    curve.seeds.push_back(static_cast<double>(values.size()));
  }
  return curve;
}

}  // namespace

std::map<std::string, Curve> group_curves(const Group& group, std::size_t most_points) {
  std::map<std::string, std::vector<const Series*>> by_metric;
  for (const RunRecord* run : group.runs) {
    for (const auto& [key, series] : run->metrics) by_metric[key].push_back(&series);
  }
  std::map<std::string, Curve> curves;
  for (const auto& [key, runs] : by_metric) curves[key] = make_curve(runs, most_points);
  return curves;
}

}  // namespace alula::report
