#include "flight/airframe.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "alula/errors.h"
#include "core/embedded.h"
#include "core/key_error.h"
#include "formats/plain_text.h"
#include "formats/toml_text.h"

namespace alula {
namespace {

using List = std::vector<double>;

std::string rotor_key(int index, std::string_view figure) {
  return fmt::format("airframe.rotors.{}.{}", index, figure);
}

std::optional<std::string> file_named_by(const Parameter& name) {
  const auto* text = std::get_if<std::string>(&name);
  if (text == nullptr || !lower_case(*text).ends_with(".toml")) return std::nullopt;
  return *text;
}

/// The task's key for one in an airframe file, which may have been cut from a config.toml.
std::string task_key(std::string_view key) {
  if (key.starts_with("env.airframe.")) key.remove_prefix(std::string_view("env.").size());
  return (key.starts_with("airframe.") ? "" : "airframe.") + std::string(key);
}

Parameters named_airframe(const Parameter& name) {
  const auto* text = std::get_if<std::string>(&name);
  const std::string preset =
      fmt::format("presets/airframes/{}.toml", text != nullptr ? lower_case(trimmed(*text)) : "");
  Parameters airframe;
  if (const auto bytes = embedded_file(preset)) {
    for (const TomlEntry& entry : parse_toml(*bytes, preset))
      airframe[task_key(entry.key)] = entry.value;
    return airframe;
  }
  const std::optional<std::string> file = file_named_by(name);
  if (!file) {
    refuse_parameter("airframe", R"("crazyflie", "x500", the path of a .toml file or a table)",
                     name);
  }
  for (const auto& [key, value] : load_parameters(*file)) {
    if (!airframe.emplace(task_key(key), value).second) {
      throw ConfigError(fmt::format("{}: {} is set twice", *file, in_quotes(key)));
    }
  }
  return airframe;
}

bool has_rotor(const Parameters& given, int index) {
  const std::string prefix = rotor_key(index, "");
  const auto next = given.lower_bound(prefix);
  return next != given.end() && next->first.starts_with(prefix);
}

/// Replaces `airframe` by the figures it names. A table with a list of rotors of its own describes
/// another machine, so it never borrows figures from a preset that it did not name.
void expand_airframe(Parameters& given, const std::string& fallback) {
  const bool lists_rotors = given.contains(rotor_key(0, "position")) &&
                            given.contains(rotor_key(0, "direction")) && has_rotor(given, 1);
  const auto name = given.extract("airframe");
  if (name.empty() && lists_rotors) return;
  for (const auto& [key, value] :
       named_airframe(name.empty() ? Parameter(fallback) : name.mapped())) {
    if (!lists_rotors || !key.starts_with("airframe.rotors.")) given.try_emplace(key, value);
  }
}

std::array<float, 3> three_floats(const List& list) {
  return {static_cast<float>(list[0]), static_cast<float>(list[1]), static_cast<float>(list[2])};
}

/// The defaults here are placeholders: `require_keys` refuses an airframe that relies on one.
Airframe declare_airframe(ParameterTable& table) {
  const auto number = [&](const std::string& key, Bounds bounds, std::string_view help) {
    return table.single("airframe." + key, bounds.high, bounds, help);
  };
  const auto triple = [&](const std::string& key, Bounds bounds, std::string_view help) {
    return three_floats(table.numbers(key, List(3, std::max(bounds.low, 0.0)), bounds, help));
  };
  Airframe airframe;
  airframe.mass = number("mass", {1e-4, 1e5}, "Take-off mass [kg]");
  const auto [xx, yy, zz] =
      triple("airframe.inertia", {1e-10, 1e7}, "Moments of inertia about x, y and z [kg m^2]");
  const auto [xy, xz, yz] = triple("airframe.inertia_products", {-1e7, 1e7},
                                   "The inertia matrix's entries xy, xz and yz [kg m^2]");
  airframe.inertia = {{{xx, xy, xz}, {xy, yy, yz}, {xz, yz, zz}}};
  airframe.thrust_curve =
      triple("airframe.thrust_curve", {-1e7, 1e7},
             "c0, c1, c2: one rotor at speed r in [0, 1] gives c0 + c1 r + c2 r^2 [N]");
  airframe.torque_ratio = number("torque_ratio", {0, 10}, "A rotor's torque per thrust [m]");
  airframe.lag_up = number("lag_up", {1e-4, 10}, "Time constant of a rotor speeding up [s]");
  airframe.lag_down = number("lag_down", {1e-4, 10}, "Time constant of a rotor slowing down [s]");
  for (int i = 0; i == 0 || has_rotor(table.given(), i); ++i) {
    if (i == kMaxRotors) {
      throw KeyError({"env.airframe.rotors"},
                     fmt::format("env.airframe.rotors may list at most {} rotors", kMaxRotors));
    }
    Rotor& rotor = airframe.rotors.add();
    rotor.position = triple(rotor_key(i, "position"), {-100, 100},
                            "From the centre of mass: forward, left, up [m]");
    const std::string direction =
        table.choice(rotor_key(i, "direction"), {"cw", "ccw"}, R"("cw" or "ccw", seen from above)");
    rotor.spin = direction == "cw" ? 1 : -1;
  }
  return airframe;
}

/// `is_needed` takes a declared key of the airframe.
void require_keys(ParameterTable& table, const auto& is_needed) {
  for (const TaskParameter& parameter : table.declared()) {
    const std::string& key = parameter.key;
    if (key.starts_with("airframe.") && is_needed(key) && !table.given().contains(key)) {
      throw KeyError({"env." + key},
                     fmt::format("the airframe lacks env.{}: {}", key, parameter.help));
    }
  }
}

/// The line of the file that sets `key`, or the file alone. Nothing for a key that is not the
/// airframe's, or is among those `given` over the file.
std::string place_of(const std::string& key, const std::string& file, const Parameters& given) {
  const std::string name = key.substr(std::string_view("env.").size());
  if (!name.starts_with("airframe.") || given.contains(name)) return {};
  for (const TomlEntry& entry : parse_toml(read_toml_file(file), file)) {
    if (task_key(entry.key) == name) return fmt::format("{}:{}", file, entry.line);
  }
  return file;
}

/// Declares the airframe's keys, and returns what `finish` makes of it. Errors get their place.
auto read_and_finish(ParameterTable& table, const std::string& fallback, const auto& finish) {
  const Parameters given = table.given();
  expand_airframe(table.given(), fallback);
  try {
    Airframe airframe = declare_airframe(table);
    table.refuse_unknown_keys({"airframe"});
    return finish(airframe);
  } catch (const KeyError& error) {
    const auto name = given.find("airframe");
    const auto file = name == given.end() ? std::nullopt : file_named_by(name->second);
    if (!file) throw;
    throw KeyError(error.keys, error.what(), place_of(error.keys.front(), *file, given));
  }
}

}  // namespace

Airframe read_airframe(ParameterTable& table, const std::string& fallback, double gravity) {
  return read_and_finish(table, fallback, [&](Airframe& airframe) {
    require_keys(table, [](const std::string& key) { return key != "airframe.inertia_products"; });
    derive_physics(airframe, gravity);
    return airframe;
  });
}

PartialAirframe read_partial_airframe(const std::string& name) {
  ParameterTable table(Parameters{{"airframe", name}});
  return read_and_finish(table, name, [&](const Airframe& airframe) {
    const bool has_rotors = has_rotor(table.given(), 0) || airframe.rotors.size() > 1;
    const auto is_rotors = [](std::string_view key) { return key.starts_with("airframe.rotors."); };
    require_keys(table, [&](const std::string& key) {
      return key == "airframe.mass" || (has_rotors && is_rotors(key));
    });
    if (has_rotors) require_balance(airframe.rotors);
    PartialAirframe partial{.figures = {}, .rotors = has_rotors ? airframe.rotors : Rotors()};
    for (const TaskParameter& parameter : table.declared()) {
      if (is_rotors(parameter.key) || !table.given().contains(parameter.key)) continue;
      partial.figures[parameter.key.substr(std::string_view("airframe.").size())] = parameter.value;
    }
    return partial;
  });
}

}  // namespace alula
