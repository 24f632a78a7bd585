#pragma once

#include <span>
#include <string>
#include <vector>

#include "flight/logs/flight_log.h"

namespace alula::flight::log_reading {

enum class Signal { kMotors, kGyro, kAccelerometer };

/// Makes a Series of samples as a log has them, in bounded memory.
class SeriesBuilder {
 public:
  static constexpr std::size_t kMaxBytes = 50'000'000;

  /// Whenever the series reaches `max_bytes`, its rate is halved by averaging.
  SeriesBuilder(Signal signal, int width, std::size_t max_bytes = kMaxBytes);

  void add(double time, std::span<const double> values);

  /// Mends the times, and says in `notes` what was left out or changed. Call it once.
  Series finish(std::vector<std::string>& notes);

  /// After `finish`: the share of samples whose times were out of order.
  double stray_share() const;

  /// After `finish`: the step to which times were rounded if that made them repeat, or else 0.
  double rounding() const { return rounding_; }

 private:
  bool continues(double earlier, double later) const;
  void close_group();
  void halve_rate();
  void drop_strays();
  void drop_distant_ends();
  void spread_repeats();

  Signal signal_;
  std::size_t capacity_;
  Series series_;

  // The samples that are being averaged into the next one.
  std::vector<double> sums_;
  double first_time_ = 0;
  double last_time_ = 0;
  double time_offsets_ = 0;
  std::size_t grouped_ = 0;
  std::size_t group_size_ = 1;
  double shortest_gap_ = 0;  // no average reaches across one

  std::size_t added_ = 0;
  std::size_t impossible_ = 0;
  std::size_t strays_ = 0;
  double rounding_ = 0;
};

/// In linear time, and 0 for no numbers.
double upper_median(std::vector<double> numbers);

/// The median of the steps by which `times` rise, or 0.
double usual_step(std::span<const double> times);

}  // namespace alula::flight::log_reading
