// docs/identify-method.md describes the method.

#include "flight/identify/fit.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "alula/errors.h"
#include "flight/identify/fit_figures.h"
#include "flight/identify/fit_plots.h"

namespace alula::flight {
namespace fitting {
namespace {

constexpr double kLeastRateHz = 45;
constexpr std::size_t kMostBlocks = 300;

/// What keeps a log from being used at all, or nothing.
std::string shortcoming_of(const FlightLog& log) {
  for (const auto& [series, name] :
       {std::pair{&log.motors, "motor commands"}, std::pair{&log.gyro, "gyro readings"},
        std::pair{&log.accelerometer, "accelerometer readings"}}) {
    std::string lack;
    if (series->size() < 2) {
      lack = fmt::format("has no {}", name);
    } else if (const double rate = 1 / usual_period(*series); rate < kLeastRateHz) {
      lack = fmt::format("has {} at only {:.3g} Hz, too slow to show how the rotors respond", name,
                         rate);
    } else {
      continue;
    }
    return fmt::format(
        "{} {}: {}", log.name, lack,
        log.advice.empty() ? "log motors, gyro and accelerometer at 200 Hz or more" : log.advice);
  }
  return {};
}

std::string lack_of_flight(const FlightLog& log) {
  return fmt::format(
      "{} has no free flight without dropouts: take off, and fly sharp throttle pulses, then rock "
      "the vehicle about each axis, for 20 s each. If it did fly, check that commands are from 0 "
      "to 1, and that the accelerometer reads +9.81 along z at rest",
      log.name);
}

std::string contradiction_in(const Evidence& evidence, const Selection& selection) {
  if (const auto order = order_that_fits(evidence, selection); !order.empty()) {
    return fmt::format("its motors seem to drive the rotors {}, counted from 0: list them so",
                       fmt::join(order, ", "));
  }
  const UsedChannels reversed = selection.reversed & ~UsedChannels().set(kThrust);
  if (reversed.none() && !selection.is_contradicted) return {};
  return reversed == UsedChannels().set(kYaw) ? "check their directions, as seen from above"
                                              : "check their order, positions and directions";
}

}  // namespace
}  // namespace fitting

Fit fit_airframe(std::span<const FlightLog> logs, double mass, const Rotors& rotors,
                 std::optional<double> given_inertia_z) {
  Fit fit;
  std::vector<fitting::Block> blocks;
  std::vector<std::string> shortcomings;
  for (const FlightLog& log : logs) {
    if (log.motors.size() > 0 && static_cast<std::size_t>(log.motors.width) != rotors.size()) {
      throw ConfigError(fmt::format("{} has {} motors, but the airframe has {} rotors", log.name,
                                    log.motors.width, rotors.size()));
    }
    if (std::string shortcoming = fitting::shortcoming_of(log); !shortcoming.empty()) {
      shortcomings.push_back(std::move(shortcoming));
      continue;
    }
    const std::vector<fitting::Block> own = fitting::airborne_blocks(log);
    if (own.empty()) shortcomings.push_back(fitting::lack_of_flight(log));
    for (const fitting::Block& block : own) fit.airborne_seconds += block.end - block.start;
    blocks.insert(blocks.end(), own.begin(), own.end());
  }
  if (blocks.empty()) {
    fit.figures = fitting::undetermined_figures(
        logs.empty() ? "there is no log" : fmt::format("{}", fmt::join(shortcomings, "; ")));
    return fit;
  }
  for (const std::string& shortcoming : shortcomings) {
    fit.notes.push_back("Left out, since " + shortcoming);
  }
  if (blocks.size() > fitting::kMostBlocks) {
    fit.notes.emplace_back("The fit rests on the liveliest ten minutes of the flight.");
  }
  const fitting::Evidence evidence(fitting::liveliest(blocks, fitting::kMostBlocks), rotors);
  const fitting::Selection selection = fitting::select_model(evidence);
  fitting::judge_figures(evidence, selection, mass, given_inertia_z, fit);
  fit.contradiction = fitting::contradiction_in(evidence, selection);
  fit.plots = fitting::plots_of(evidence, selection.plain.model);
  return fit;
}

}  // namespace alula::flight
