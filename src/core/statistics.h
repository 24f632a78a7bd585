#pragma once

#include <cstdint>
#include <span>

// Summaries of a few runs' results. The values must be finite, and their order does not matter.
// Each summary of no values is NaN.

namespace alula {

struct Interval {
  double low;
  double high;
};

/// Of at least one value, in ascending order. Interpolates linearly between neighbours.
double quantile(std::span<const double> ascending, double share);

/// The mean without the lowest and the highest quarter, each rounded down to whole values.
double interquartile_mean(std::span<const double> values);

/// The 95% percentile bootstrap interval of the interquartile mean. One value gives no width.
Interval bootstrap_interval(std::span<const double> values, int resamples = 10'000,
                            std::uint64_t seed = 0);

}  // namespace alula
