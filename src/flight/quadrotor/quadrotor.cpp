#include "flight/quadrotor/quadrotor.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "flight/quadrotor/fleet.h"
#include "os/parallel.h"
#include "tasks/built_in.h"

namespace alula {
namespace {

/// A few microseconds of work, the least that is worth handing to another thread.
constexpr std::size_t kVehiclesPerTask = 8 * Fleet::kMaxLanes;

using Names = std::vector<std::string>;

void name_axes(Names& names, std::string_view name, std::string_view unit) {
  for (const char axis : {'x', 'y', 'z'})
    names.push_back(fmt::format("{}_{} [{}]", name, axis, unit));
}

void name_rotors(Names& names, std::string_view name, int rotors) {
  for (int rotor = 0; rotor < rotors; ++rotor)
    names.push_back(fmt::format("{}_{} [1]", name, rotor));
}

EnvSpec quadrotor_spec(const std::string& task, const QuadrotorParameters& p) {
  EnvSpec spec{.name = task,
               .observation_size = p.observation_size(),
               .privileged_size = p.privileged_size(),
               .metrics = {{"rms_error_m", true}, {"action_change", true}},
               .control_rate_hz = p.control_rate_hz};
  for (const Rotor& rotor : p.airframe.rotors) {
    spec.action_low.push_back(-1);
    spec.action_high.push_back(1);
    spec.rest_action.push_back(rotor.hover_action());
  }
  name_rotors(spec.action_names, "motor", p.rotors());

  Names names;
  name_axes(names, "position_error", "m");
  name_axes(names, "velocity_error", "m/s");
  name_axes(names, "reference_acceleration", "m/s^2");
  for (int i = 0; i < 9; ++i) names.push_back(fmt::format("rotation_{}{} [1]", i / 3, i % 3));
  name_axes(names, "body_rate", "rad/s");
  for (int age = 1; age <= p.action_history; ++age) {
    name_rotors(names, fmt::format("action_{}_ago_motor", age), p.rotors());
  }
  spec.observation_names = names;

  name_rotors(names, "rotor_speed", p.rotors());
  name_axes(names, "disturbance", "m/s^2");
  name_axes(names, "angular_disturbance", "rad/s^2");
  names.insert(names.end(),
               {"mass_scale [1]", "inertia_scale [1]", "lag_scale [1]", "delay [step]"});
  name_rotors(names, "thrust_scale", p.rotors());
  spec.privileged_names = std::move(names);
  return spec;
}

class QuadrotorEnv final : public Env {
 public:
  QuadrotorEnv(const std::string& task, QuadrotorParameters parameters, int count, TaskMode mode)
      : fleet_(std::move(parameters), count, mode),
        spec_(quadrotor_spec(task, fleet_.parameters())) {}

  const EnvSpec& spec() const override { return spec_; }
  int size() const override { return static_cast<int>(fleet_.count()); }
  void list_state(StateList& state) override { fleet_.list_state(state); }

  void reset(std::uint64_t seed, const EnvOutput& output) override {
    fleet_.seed(seed);
    launch(fleet_, 0, fleet_.count(), output);
  }

  void step(std::span<const float> actions, const EnvOutput& output) override {
    const std::size_t count = fleet_.count();
    parallel_for(
        static_cast<int>((count + kVehiclesPerTask - 1) / kVehiclesPerTask), [&](int task) {
          const std::size_t first = static_cast<std::size_t>(task) * kVehiclesPerTask;
          fly(fleet_, first, std::min(count, first + kVehiclesPerTask), actions.data(), output);
        });
  }

 private:
  Fleet fleet_;
  EnvSpec spec_;
};

Scene::Constants scene_constants(const QuadrotorParameters& p) {
  constexpr int kPathSegments = 120;
  Scene::Constants constants;
  for (const Rotor& rotor : p.airframe.rotors) {
    for (const float axis : rotor.position) constants["rotor_positions"].push_back(axis);
    constants["rotor_spins"].push_back(rotor.spin);
  }
  // The whole lap, which an episode may not get round.
  std::vector<double>& path = constants["reference_path"];
  for (int i = 0; i <= kPathSegments; ++i) {
    const double angle = 2 * std::numbers::pi * i / kPathSegments;
    const double y = p.path_size * std::sin(angle);
    path.insert(path.end(), {y * std::cos(angle), y, 0});
  }
  return constants;
}

Task task_of(const std::string& name, const std::string& airframe, const std::string& summary) {
  const auto build = [=](ParameterTable& table, int count, TaskMode mode) {
    return std::make_unique<QuadrotorEnv>(name, read_quadrotor_parameters(table, airframe), count,
                                          mode);
  };
  const auto read = [=](const Parameters& given) {
    ParameterTable table(given);
    return read_quadrotor_parameters(table, airframe);
  };
  Task task =
      declared_task(name, "ppo", summary, build,
                    {"quadrotor",
                     "src/flight/templates/scene_quadrotor.js",
                     {{"position"}, {"quaternion"}, {"reference_position"}, {"rotor_speeds"}}});
  task.file_key = "airframe";
  task.scene.constants = [=](const Parameters& given) { return scene_constants(read(given)); };
  task.stresses = [=](const Parameters& given) { return quadrotor_stresses(read(given)); };
  task.controller = [=](const Parameters& given) { return quadrotor_controller(read(given)); };
  task.steps_to_survive = [=](const Parameters& given) { return read(given).episode_steps; };
  return task;
}

}  // namespace

Task quadrotor_task() {
  return task_of("quadrotor", "crazyflie", "Fly a figure eight by commanding rotor speeds");
}

Task quadrotor_x500_task() {
  return task_of("quadrotor-x500", "x500", "The same with a 2 kg airframe");
}

}  // namespace alula
