#pragma once

#include "flight/logs/flight_log.h"
#include "flight/vectors.h"

namespace alula::flight::fitting {

/// The body's velocity in its own axes, from the gyro and accelerometer alone. It forgets what is
/// slower than some 20 s, which is good enough to tell the air's forces from the rotors'.
class Airspeed {
 public:
  explicit Airspeed(const FlightLog& log) : log_(&log) {}

  /// Times must not fall.
  void advance_to(double time);

  const FlightLog* log() const { return log_; }
  const Vector<double>& velocity() const { return velocity_; }
  /// Rotor drag is all that acts in the rotors' plane, so this goes with the squared speed in it.
  double squared_drag() const { return drag_.x * drag_.x + drag_.y * drag_.y; }

 private:
  const FlightLog* log_;
  std::size_t gyro_sample_ = 0;
  std::size_t accelerometer_sample_ = 0;
  Vector<double> velocity_{};
  Vector<double> up_{};  // what the accelerometer would read at rest
  Vector<double> drag_{};
};

}  // namespace alula::flight::fitting
