#pragma once

#include <array>
#include <span>

#include "flight/logs/series_builder.h"

namespace alula::flight::log_reading {

enum Signal { kMotors, kGyro, kAccelerometer, kSignals };

/// Gathers a log's three series in bounded memory. Whenever one is full, the calmer half of the
/// time goes from all three, so that what stays is at its full rate.
class LogBuilder {
 public:
  explicit LogBuilder(int motors)
      : builders_{{{"Motor", motors}, {"Gyro", 3}, {"Accelerometer", 3}}} {}

  void add(Signal signal, double time, std::span<const double> values);

  /// Sets the log's series, and adds to its notes. Call it once.
  void finish(FlightLog& log);

  const SeriesBuilder& operator[](Signal signal) const { return builders_[signal]; }

 private:
  void drop_calmer_half(Signal full);

  std::array<SeriesBuilder, kSignals> builders_;
  std::size_t dropped_ = 0;
};

}  // namespace alula::flight::log_reading
