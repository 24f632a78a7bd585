#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "flight/logs/flight_log.h"

namespace alula::flight::log_reading {

/// Makes a Series of samples as a log has them.
class SeriesBuilder {
 public:
  /// `name` starts the notes about it.
  SeriesBuilder(std::string_view name, int width) : name_(name), series_{width, {}, {}} {}

  /// Takes the first `width` of `values`.
  void add(double time, std::span<const double> values);

  std::size_t size() const { return series_.size(); }

  /// The samples so far, without those that are out of order. Times may still repeat.
  Series& ordered();

  /// Mends the times, and says in `notes` what was left out or changed. Call it once.
  Series finish(std::vector<std::string>& notes);

  /// After `finish`: the share of samples whose times were out of order.
  double stray_share() const;

  /// After `finish`: the step to which times were rounded if that made them repeat, or else 0.
  double rounding() const { return rounding_; }

 private:
  void drop_distant_ends();
  void spread_repeats();

  std::string_view name_;
  Series series_;
  std::size_t added_ = 0;
  std::size_t impossible_ = 0;
  std::size_t strays_ = 0;
  double rounding_ = 0;
};

/// Keeps the samples for which `is_kept(index)` holds, and returns how many went. It is asked in
/// order, and may look at that sample.
template <class Predicate>
std::size_t keep_samples(Series& series, Predicate is_kept) {
  const std::size_t size = series.size();
  std::size_t kept = 0;
  for (std::size_t i = 0; i < size; ++i) {
    if (!is_kept(i)) continue;
    series.times[kept] = series.times[i];
    for (int k = 0; k < series.width; ++k) series.values[kept * series.width + k] = series.at(i)[k];
    ++kept;
  }
  series.times.resize(kept);
  series.values.resize(kept * series.width);
  return size - kept;
}

/// In linear time, and 0 for no numbers.
double upper_median(std::vector<double> numbers);

/// The median of the steps by which `times` rise, or 0.
double usual_step(std::span<const double> times);

}  // namespace alula::flight::log_reading
