#include "core/statistics.h"

#include <algorithm>
#include <limits>
#include <vector>

#include "alula/random.h"

namespace alula {
namespace {

constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

std::vector<double> sorted(std::span<const double> values) {
  std::vector<double> result(values.begin(), values.end());
  std::sort(result.begin(), result.end());
  return result;
}

/// Of the sample that holds `ascending[i]` `counts[i]` times, so that no resample needs sorting.
double interquartile_mean_of(const std::vector<double>& ascending, const std::vector<int>& counts) {
  const int size = static_cast<int>(ascending.size());
  const int first = size / 4;
  const int end = size - first;
  double sum = 0;
  for (int i = 0, position = 0; position < end; position += counts[i++]) {
    const int kept = std::min(position + counts[i], end) - std::max(position, first);
    sum += std::max(kept, 0) * ascending[i];
  }
  return sum / (end - first);
}

}  // namespace

double quantile(std::span<const double> ascending, double share) {
  const double position = share * static_cast<double>(ascending.size() - 1);
  const auto below = static_cast<std::size_t>(position);
  const double step = ascending[std::min(below + 1, ascending.size() - 1)] - ascending[below];
  return ascending[below] + (position - static_cast<double>(below)) * step;
}

double interquartile_mean(std::span<const double> values) {
  if (values.empty()) return kNaN;
  return interquartile_mean_of(sorted(values), std::vector<int>(values.size(), 1));
}

Interval bootstrap_interval(std::span<const double> values, int resamples, std::uint64_t seed) {
  if (values.empty() || resamples < 1) return {kNaN, kNaN};
  const std::vector<double> ascending = sorted(values);
  const int size = static_cast<int>(values.size());
  Random random(seed, "bootstrap");
  std::vector<int> counts;
  std::vector<double> means(resamples);
  for (double& mean : means) {
    counts.assign(size, 0);
    for (int i = 0; i < size; ++i) ++counts[random.below(size)];
    mean = interquartile_mean_of(ascending, counts);
  }
  std::sort(means.begin(), means.end());
  return {quantile(means, 0.025), quantile(means, 0.975)};
}

}  // namespace alula
