#include "alula/identify.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "alula/errors.h"
#include "flight/identify/stages.h"
#include "os/file.h"

namespace alula::identification {
namespace {

void add_warning(Identification& result, std::string_view text) {
  const std::string line = one_line(text);
  if (std::ranges::count(result.warnings, line) == 0) result.warnings.push_back(line);
}

void gather_warnings(Identification& result, const Texts& about_rotors,
                     std::span<const flight::FlightLog> logs, const flight::Fit& fit) {
  for (const Texts& texts : {reasons_in_words(result), about_rotors, fit.notes}) {
    for (const std::string& text : texts) add_warning(result, text);
  }
  for (const flight::FlightLog& log : logs) {
    for (const std::string& note : log.notes) add_warning(result, log.name + ": " + note);
  }
}

/// Nothing is written then, so the message has all that was learnt.
[[noreturn]] void refuse(const Identification& result, std::string message) {
  for (const std::string& warning : result.warnings) message += "\n  " + warning;
  for (const IdentifiedFigure& figure : result.figures) {
    if (figure.source != "log") continue;
    const std::string amount = one_line(values_in_words(figure) + " " + figure.unit);
    message += fmt::format("\n  Measured {}: {}", figure.name, amount);
  }
  throw ConfigError(message);
}

void require_enough(const Identification& result) {
  Texts missing;
  bool has_measured = false;
  for (const IdentifiedFigure& figure : result.figures) {
    if (!is_needed(figure)) continue;
    has_measured = has_measured || figure.source == "log";
    if (figure.values.empty()) missing.push_back(figure.name);
  }
  if (!has_measured) {
    refuse(result, "the logs determine no figure of an airframe, so nothing was written");
  }
  if (!missing.empty()) {
    refuse(result, fmt::format("neither the logs nor the airframe give {}, so nothing was written; "
                               "add a log that does, or an estimate to the airframe",
                               listed(missing)));
  }
}

Airframe require_flyable(const Identification& result, const std::string& text) {
  try {
    return read_airframe_text(text);
  } catch (const ConfigError& error) {
    refuse(result, fmt::format("the result could not be trained on, so nothing was written: {}. "
                               "Check the given mass, rotors and other figures",
                               error.what()));
  }
}

/// A given thrust curve may well contradict the one point of it that any flight shows.
void compare_hover(Identification& result, const Airframe& airframe) {
  constexpr double kTolerance = 0.05;
  const std::vector<double>& logged = figure_named(result, "hover_command").values;
  if (logged.empty() || figure_named(result, "thrust_curve").source == "log") return;
  double hover = 0;
  for (const Rotor& rotor : airframe.rotors) hover += rotor.hover_speed;
  hover /= static_cast<double>(airframe.rotors.size());
  if (std::abs(hover - logged[0]) <= kTolerance * logged[0]) return;
  add_warning(result, fmt::format("The given thrust_curve hovers at a command of {:.3g}, but the "
                                  "vehicle at {:.3g}: correct the curve before training",
                                  hover, logged[0]));
}

/// No log shows a mass in grams, since every figure just scales with it.
void doubt_mass(Identification& result, double mass, const Rotors& rotors) {
  constexpr double kMostPerSquaredReach = 1000;  // kg/m²; vehicles have from 10 to 100
  double reach = 0;
  for (const Rotor& rotor : rotors) {
    reach = std::max<double>(reach, std::hypot(rotor.position[0], rotor.position[1]));
  }
  if (mass <= kMostPerSquaredReach * reach * reach) return;
  add_warning(result, fmt::format("{:g} kg is very heavy for rotors {:.3g} m from the centre: "
                                  "check that the mass is not in grams",
                                  mass, reach));
}

/// Neither file changes until both are on the disk.
void write_both(const Identification& result, const std::string& text, const std::string& html) {
  AtomicFile file(result.file);
  AtomicFile page(result.page);
  file.write(text);
  page.write(html);
  page.commit();
  file.commit();
}

}  // namespace
}  // namespace alula::identification

alula::Identification alula::identify(const std::vector<std::string>& logs,
                                      const std::string& airframe, const std::string& path) {
  using namespace identification;
  const PartialAirframe given = read_partial_airframe(airframe);
  check_paths(logs, airframe, path);

  std::vector<flight::FlightLog> flights;
  flights.reserve(logs.size());
  for (const std::string& log : logs) flights.push_back(flight::read_flight_log(log));
  Texts about_rotors;
  const Rotors rotors = settle_rotors(given.rotors, flights, about_rotors);
  const std::vector<double> inertia_z = given_values("inertia_z", given.figures);
  const double mass = as_number(given.figures.at("mass"));
  const flight::Fit fit = fit_airframe(
      flights, mass, rotors, inertia_z.empty() ? std::nullopt : std::optional(inertia_z[0]));

  Identification result{.file = path,
                        .page = page_beside(path),
                        .airborne_seconds = fit.airborne_seconds,
                        .figures = merge_figures(fit, given.figures)};
  result.parameters = measured_parameters(result);
  gather_warnings(result, about_rotors, flights, fit);
  doubt_mass(result, mass, rotors);
  if (!fit.contradiction.empty()) {
    refuse(result, "the flight contradicts the airframe's rotors, so nothing was written; " +
                       fit.contradiction);
  }
  require_enough(result);
  const std::string text = airframe_text(result, logs, given, rotors);
  compare_hover(result, require_flyable(result, text));
  write_both(result, text, page_text(result, fit.plots));
  return result;
}
