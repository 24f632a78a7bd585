#include "report/scenes.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "alula/errors.h"
#include "io/value.h"
#include "tasks/quadrotor/parameters.h"
#include "tasks/registry.h"

namespace alula::report {
namespace {

using Constants = std::map<std::string, std::vector<double>>;

Constants pick(const std::string& task, const Parameters& given,
               const std::vector<std::string>& keys) {
  Constants constants;
  for (const TaskParameter& parameter : require_task(task).resolve(given)) {
    if (std::ranges::count(keys, parameter.key) == 0) continue;
    constants[parameter.key] = {as_number(parameter.value)};
  }
  return constants;
}

Constants quadrotor_constants(const QuadrotorParameters& parameters) {
  constexpr int kPathSegments = 120;
  Constants constants;
  for (const Rotor& rotor : parameters.airframe.rotors) {
    for (const float axis : rotor.position) constants["rotor_positions"].push_back(axis);
    constants["rotor_spins"].push_back(rotor.spin);
  }
  // The whole lap, which an episode may not get round.
  std::vector<double>& path = constants["reference_path"];
  for (int i = 0; i <= kPathSegments; ++i) {
    const double angle = 2 * std::numbers::pi * i / kPathSegments;
    const double y = parameters.path_size * std::sin(angle);
    path.insert(path.end(), {y * std::cos(angle), y, 0});
  }
  return constants;
}

}  // namespace

Scene scene_of(const std::string& task, const Parameters& parameters) {
  if (task.starts_with("pendulum")) return {"pendulum", {{"theta"}}};
  if (task == "mountain-car") return {task, {{"position", 0}}, {}, 30};
  if (task == "recall") {
    return {task,
            {{"position", 0}, {"goal"}},
            pick(task, parameters, {"wait_steps", "success_radius"}),
            10};
  }
  if (task == "bottleneck") {
    constexpr int kPerDisc = 9;
    return {task,
            {{"x", 0, kPerDisc}, {"y", 1, kPerDisc}, {"heading"}, {"alive", 6, kPerDisc}},
            pick(task, parameters, {"arena", "gap", "diameter"})};
  }
  if (is_quadrotor_task(task)) {
    return {"quadrotor",
            {{"position"}, {"quaternion"}, {"reference_position"}, {"rotor_speeds"}},
            quadrotor_constants(quadrotor_parameters(task, parameters))};
  }
  throw ConfigError("a report cannot draw the task " + in_quotes(task));
}

}  // namespace alula::report
