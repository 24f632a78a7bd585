// Which rotor each motor of a log drives.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <set>

#include "alula/errors.h"
#include "flight/identify/stages.h"

namespace alula::identification {
namespace {

using flight::FlightLog;

/// For each rotor, the log's motor in that place. Only bearings count, since an autopilot flies
/// with positions of any scale. Coaxial rotors are told apart by their spin, and then their order.
/// A rotor with no motor near it is left out.
std::vector<std::size_t> motors_of(const Rotors& rotors, const std::vector<Rotor>& logged) {
  constexpr double kWidestTurn = 0.6;  // rad: less than lies between a + and an X
  const auto bearing = [](const Rotor& rotor) {
    return std::atan2(rotor.position[1], rotor.position[0]);
  };
  std::vector<std::size_t> motors;
  for (std::size_t r = 0; r < rotors.size(); ++r) {
    std::vector<double> misfits;
    for (std::size_t m = 0; m < logged.size(); ++m) {
      const double turn =
          std::remainder(bearing(rotors[r]) - bearing(logged[m]), 2 * std::numbers::pi);
      misfits.push_back(std::abs(turn) + (rotors[r].spin == logged[m].spin ? 0 : 0.02) +
                        (r == m ? 0 : 0.01));
    }
    const auto best = std::ranges::min_element(misfits);
    if (*best < kWidestTurn) motors.push_back(static_cast<std::size_t>(best - misfits.begin()));
  }
  return motors;
}

void reorder(flight::Series& commands, const std::vector<std::size_t>& motors) {
  std::vector<float> before;
  for (std::size_t sample = 0; sample < commands.size(); ++sample) {
    before.assign(commands.at(sample), commands.at(sample) + motors.size());
    for (std::size_t r = 0; r < motors.size(); ++r) {
      commands.values[sample * motors.size() + r] = before[motors[r]];
    }
  }
}

void match_motors(const Rotors& rotors, FlightLog& log, Texts& warnings) {
  // The fit refuses another number of motors.
  if (log.rotors.size() != rotors.size() || std::cmp_not_equal(log.motors.width, rotors.size())) {
    return;
  }
  const std::vector<std::size_t> motors = motors_of(rotors, log.rotors);
  if (std::set(motors.begin(), motors.end()).size() != rotors.size()) {
    warnings.push_back(fmt::format(
        "{} has its rotors in other places than the airframe. Its motors were taken in the "
        "airframe's order: check that order, and that positions are forward, left, up",
        log.name));
    return;
  }
  if (!std::ranges::is_sorted(motors)) {
    reorder(log.motors, motors);
    warnings.push_back(fmt::format(
        "{} has its rotors in another order than the airframe. They were matched by position: the "
        "airframe's rotors, whose order the result keeps, are its motors {}, counted from 0",
        log.name, fmt::join(motors, ", ")));
  }
  Texts reversed;
  for (std::size_t r = 0; r < rotors.size(); ++r) {
    if (rotors[r].spin != log.rotors[motors[r]].spin) reversed.push_back(std::to_string(r));
  }
  if (!reversed.empty()) {
    warnings.push_back(fmt::format(
        "{} has another direction than the airframe for rotor{} {}, counted from 0. The airframe's "
        "was used: check it, as seen from above",
        log.name, reversed.size() > 1 ? "s" : "", listed(reversed)));
  }
}

[[noreturn]] void refuse_without_rotors(std::span<const FlightLog> logs) {
  std::string message =
      "neither the airframe nor a log tells the rotors; list them in the airframe, in the order of "
      "the motors, as rotors = [{ position = [forward, left, up], direction = \"cw\" }, ...]";
  for (const FlightLog& log : logs) {
    if (log.motors.size() > 0) continue;
    message +=
        "\n  " + one_line(fmt::format("Nor has {} any motor commands. {}", log.name, log.advice));
  }
  throw ConfigError(message);
}

Rotors rotors_from_logs(std::span<const FlightLog> logs, Texts& warnings) {
  const auto log =
      std::ranges::find_if(logs, [](const auto& each) { return !each.rotors.empty(); });
  if (log == logs.end()) refuse_without_rotors(logs);
  Rotors rotors;
  double reach = 0;
  for (const Rotor& rotor : log->rotors) {
    rotors.add() = rotor;
    reach = std::max<double>(reach, std::hypot(rotor.position[0], rotor.position[1]));
  }
  try {
    require_balance(rotors);
  } catch (const ConfigError&) {
    throw ConfigError(one_line(fmt::format(
        "nothing can hover on the rotors that {} tells; list the true ones in the airframe",
        log->name)));
  }
  warnings.push_back(fmt::format(
      "The rotors are from the parameters in {}, which put them up to {:.3g} m from the centre. An "
      "autopilot flies with any scale, but the inertia is in proportion to it: if that is not the "
      "true distance, list the rotors in the airframe",
      log->name, reach));
  return rotors;
}

}  // namespace

Rotors settle_rotors(const Rotors& given, std::span<FlightLog> logs, Texts& warnings) {
  const Rotors rotors = given.size() > 0 ? given : rotors_from_logs(logs, warnings);
  for (FlightLog& log : logs) match_motors(rotors, log, warnings);
  return rotors;
}

}  // namespace alula::identification
