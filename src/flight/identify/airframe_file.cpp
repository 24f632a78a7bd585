// The airframe file. All but the figures stands in comments, so that any task reads it.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "alula/detail/commands.h"
#include "flight/identify/stages.h"
#include "formats/toml_text.h"

namespace alula::identification {
namespace {

std::string origin_of(const IdentifiedFigure& figure) {
  if (figure.source == "airframe") return "as given, NOT measured";
  if (figure.source == "assumed") return "assumed, NOT measured";
  return fmt::format("measured, ± {} {}", fmt::join(figure.uncertainties, ", "), figure.unit);
}

std::string heading_lines(const Identification& result, const Texts& logs) {
  constexpr std::size_t kMostNames = 20;  // a TOML file's size is limited
  std::string text =
      fmt::format("{}, from {:.1f} s of flight in\n", kFileHeading, result.airborne_seconds);
  for (std::size_t i = 0; i < std::min(logs.size(), kMostNames); ++i) {
    text += fmt::format("#   {}\n", one_line(logs[i]));
  }
  if (logs.size() > kMostNames) text += fmt::format("#   and {} more\n", logs.size() - kMostNames);
  return text + "# ± is one standard deviation.\n\n";
}

std::string figure_lines(const Identification& result, const Parameters& given) {
  std::string text = fmt::format("mass = {}  # as given\n", to_toml(given.at("mass")));
  text += "inertia = [\n";
  for (const char axis : {'x', 'y', 'z'}) {
    const IdentifiedFigure& moment = figure_named(result, fmt::format("inertia_{}", axis));
    text += fmt::format("  {},  # about {}: {}\n", moment.values.at(0), axis, origin_of(moment));
  }
  text += "]\n";
  if (const auto products = given.find("inertia_products"); products != given.end()) {
    text += fmt::format("inertia_products = {}  # as given\n", to_toml(products->second));
  }
  for (const char* name : {"thrust_curve", "torque_ratio", "lag_up", "lag_down"}) {
    const IdentifiedFigure& figure = figure_named(result, name);
    const Value value = figure.values.size() == 1 ? Value(figure.values[0]) : Value(figure.values);
    text += fmt::format("{} = {}  # {}\n", name, to_toml(value), origin_of(figure));
  }
  return text;
}

std::string rotor_lines(const Rotors& rotors, bool are_given) {
  std::string text =
      fmt::format("rotors = [  # {}\n", are_given ? "as given" : "from the log's parameters");
  for (const Rotor& rotor : rotors) {
    const auto [x, y, z] = rotor.position;  // adding 0 takes the sign from a zero
    text += fmt::format("  {{ position = [{}, {}, {}], direction = \"{}\" }},\n", x + 0.0F,
                        y + 0.0F, z + 0.0F, rotor.spin > 0 ? "cw" : "ccw");
  }
  return text + "]\n";
}

std::string closing_lines(const Identification& result) {
  std::string text = "\n";
  for (const IdentifiedFigure& figure : result.figures) {
    if (is_needed(figure) || figure.values.empty()) continue;
    const std::string amount = values_in_words(figure) + " " + figure.unit;
    text += fmt::format("# Measured {}: {}\n", figure.name, trimmed(amount));
  }
  if (!result.parameters.empty()) {
    text += fmt::format("# To train with these:{}\n", detail::parameter_options(result));
  }
  for (const std::string& reason : reasons_in_words(result)) text += fmt::format("# {}\n", reason);
  return text;
}

}  // namespace

std::string airframe_text(const Identification& result, const Texts& logs,
                          const PartialAirframe& given, const Rotors& rotors) {
  return heading_lines(result, logs) + figure_lines(result, given.figures) +
         rotor_lines(rotors, given.rotors.size() > 0) + closing_lines(result);
}

Airframe read_airframe_text(const std::string& text) {
  constexpr double kEarthGravity = 9.81;
  Parameters keys;
  for (const TomlEntry& entry : parse_toml(text, "the result")) {
    keys["airframe." + entry.key] = entry.value;
  }
  ParameterTable table(keys);
  return read_airframe(table, "", kEarthGravity);
}

}  // namespace alula::identification
