#include "flight/specs.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace alula::flight {

void Names::add_axes(std::string_view name, std::string_view unit) {
  for (const char axis : {'x', 'y', 'z'})
    all.push_back(fmt::format("{}_{} [{}]", name, axis, unit));
}

void Names::add_rotation() {
  for (int i = 0; i < 9; ++i) all.push_back(fmt::format("rotation_{}{} [1]", i / 3, i % 3));
}

void Names::add_rotors(std::string_view name, int rotors) {
  for (int rotor = 0; rotor < rotors; ++rotor) all.push_back(fmt::format("{}_{} [1]", name, rotor));
}

void Names::add_history(int ages, int rotors) {
  for (int age = 1; age <= ages; ++age) add_rotors(fmt::format("action_{}_ago_motor", age), rotors);
}

EnvSpec flight_spec(const std::string& name, double control_rate_hz,
                    std::vector<float> hover_action, Names observation, Names privileged) {
  const std::size_t rotors = hover_action.size();
  Names actions;
  actions.add_rotors("motor", static_cast<int>(rotors));
  return {.name = name,
          .observation_size = static_cast<int>(observation.all.size()),
          .privileged_size = static_cast<int>(privileged.all.size()),
          .action_low = std::vector<float>(rotors, -1),
          .action_high = std::vector<float>(rotors, 1),
          .rest_action = std::move(hover_action),
          .observation_names = std::move(observation.all),
          .privileged_names = std::move(privileged.all),
          .action_names = std::move(actions.all),
          .metrics = {{"rms_error_m", true}, {"action_change", true}},
          .control_rate_hz = control_rate_hz};
}

Scene flight_scene() {
  return {"quadrotor",
          "src/flight/templates/scene_quadrotor.js",
          {{"position"}, {"quaternion"}, {"reference_position"}, {"rotor_speeds"}}};
}

Scene::Constants rotor_constants(const Airframe& airframe) {
  Scene::Constants constants;
  for (const Rotor& rotor : airframe.rotors) {
    for (const float axis : rotor.position) constants["rotor_positions"].push_back(axis);
    constants["rotor_spins"].push_back(rotor.spin);
  }
  return constants;
}

Bounds read_delay(ParameterTable& table, Bounds fallback, int most) {
  const Bounds steps = table.interval("delay_steps", fallback, {0, static_cast<double>(most)},
                                      "Steps until an action reaches the motors, drawn likewise");
  for (const double end : {steps.low, steps.high}) {
    if (end != std::floor(end)) refuse_parameter("delay_steps", "in whole steps", end);
  }
  return steps;
}

// The middle and ends of the range, and 1.5 and 2 times as far out.
Stress scale_stress(const std::string& quantity, const std::string& key, Bounds trained,
                    double least_reach) {
  const double middle = (trained.low + trained.high) / 2;
  const double stride = std::max(trained.high - middle, least_reach) / 2;
  std::vector<double> values{trained.low, middle, trained.high};
  for (const double beyond : {stride, 2 * stride}) {
    if (trained.low - beyond >= kScaleBounds.low) values.push_back(trained.low - beyond);
    values.push_back(std::min(trained.high + beyond, kScaleBounds.high));
  }
  return {quantity, key, trained, values};
}

Stress delay_stress(Bounds trained, int most) {
  std::vector<double> values{0, trained.low};
  for (const double beyond : {0, 1, 2, 4}) {
    values.push_back(std::min<double>(trained.high + beyond, most));
  }
  return {"delay", "delay_steps", trained, values};
}

Stress wind_stress(Bounds trained, double least_reach, double most) {
  std::vector<double> values{0};
  for (const double beyond : {0.0, 0.5, 1.0, 3.0}) {
    values.push_back(std::min(trained.high + beyond * std::max(trained.high, least_reach), most));
  }
  return {"wind", "wind", trained, values};
}

}  // namespace alula::flight
