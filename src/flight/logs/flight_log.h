#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "flight/airframe.h"
#include "os/file.h"

namespace alula::flight {

/// Samples of one source, at its own times. These rise strictly, and all values are finite.
struct Series {
  int width = 0;
  std::vector<double> times;  // in seconds, on one clock for the whole log
  std::vector<float> values;  // `width` for each time

  std::size_t size() const { return times.size(); }
  const float* at(std::size_t sample) const { return &values[sample * width]; }
};

/// What identification needs of a log, in SI units and the axes forward, left, up.
struct FlightLog {
  std::string name;  // of its file, for messages
  /// From 0 to 1 as sent to each motor, 0 if stopped; each holds until the next. Empty if the log
  /// has none.
  Series motors;
  Series gyro;
  Series accelerometer;  // about (0, 0, 9.81) at rest
  /// In the order of the motors, with position and spin, if the log tells them.
  std::vector<Rotor> rotors;
  /// What the reader had to leave out or mend, such as a last message that was cut short.
  std::vector<std::string> notes;
  /// What to change in the autopilot, should the log's motors or rates not suffice.
  std::string advice;
};

constexpr std::uint64_t kMaxLogBytes = 2'000'000'000;

/// A PX4 ULog, a Crazyflie micro-SD log or CSV, told apart by their contents. Throws FileError.
FlightLog read_flight_log(const std::string& path);
FlightLog read_flight_log(const ByteSource& source);

}  // namespace alula::flight
