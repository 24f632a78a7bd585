#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "flight/airframe.h"
#include "flight/logs/flight_log.h"

namespace alula::flight {

/// One number, or list of numbers, that logs can tell.
struct Figure {
  /// "thrust_curve", "hover_command", "lag_up", "lag_down", "inertia_x", "inertia_y", "inertia_z",
  /// "torque_ratio", "delay", "gyro_noise" or "accelerometer_noise".
  std::string name;
  std::string unit;
  std::vector<double> values;
  std::vector<double> uncertainties;  // one standard deviation of each
  /// If it is not determined: why, and what to fly or change. Any values are then an assumption.
  std::string reason;
};

/// A stretch of flight, beside what the fitted model makes of its commands.
struct FitPlot {
  std::string log;
  std::string quantity;  // such as "Acceleration along z"
  std::string unit;
  std::vector<double> times;  // a few thousand at most
  std::vector<float> measured;
  std::vector<float> modelled;
};

struct Fit {
  std::vector<Figure> figures;  // every one, in the order above
  std::vector<FitPlot> plots;
  double airborne_seconds = 0;
  std::vector<std::string> notes;
  /// Set if the motion shows that the rotors are not as given: what to check or change.
  std::string contradiction;
};

/// `mass` and `rotors` are taken as true. Logs that tell nothing are no error: each figure then has
/// its reason. Where they do not determine inertia_z, the torque ratio goes with `given_inertia_z`.
/// Throws ConfigError if a log has another number of motors.
Fit fit_airframe(std::span<const FlightLog> logs, double mass, const Rotors& rotors,
                 std::optional<double> given_inertia_z = {});

}  // namespace alula::flight
