#include "tasks/quadrotor/quadrotor.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/parallel.h"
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

template <std::size_t kSize>
std::array<float, kSize> gather(const Fleet& fleet, int field, int index) {
  std::array<float, kSize> values{};
  for (float& value : values) value = fleet.at(field++, static_cast<std::size_t>(index));
  return values;
}

}  // namespace

QuadrotorEnv::QuadrotorEnv(const std::string& task, QuadrotorParameters parameters, int count,
                           TaskMode mode)
    : fleet_(std::move(parameters), count, mode),
      spec_(quadrotor_spec(task, fleet_.parameters())) {}

void QuadrotorEnv::reset(std::uint64_t seed, const EnvOutput& output) {
  fleet_.seed(seed);
  launch(fleet_, 0, fleet_.count(), output);
}

void QuadrotorEnv::step(std::span<const float> actions, const EnvOutput& output) {
  const std::size_t count = fleet_.count();
  parallel_for(static_cast<int>((count + kVehiclesPerTask - 1) / kVehiclesPerTask), [&](int task) {
    const std::size_t first = static_cast<std::size_t>(task) * kVehiclesPerTask;
    fly(fleet_, first, std::min(count, first + kVehiclesPerTask), actions.data(), output);
  });
}

QuadrotorState QuadrotorEnv::state(int index) const {
  return {gather<3>(fleet_, Fleet::kPosition, index),
          gather<3>(fleet_, Fleet::kVelocity, index),
          gather<4>(fleet_, Fleet::kQuaternion, index),
          gather<3>(fleet_, Fleet::kBodyRate, index),
          gather<3>(fleet_, Fleet::kReferencePosition, index),
          gather<3>(fleet_, Fleet::kReferenceVelocity, index),
          gather<3>(fleet_, Fleet::kReferenceAcceleration, index)};
}

std::unique_ptr<Env> build_quadrotor(ParameterTable& table, int count, TaskMode mode) {
  return std::make_unique<QuadrotorEnv>("quadrotor", read_quadrotor_parameters(table, "crazyflie"),
                                        count, mode);
}

std::unique_ptr<Env> build_quadrotor_x500(ParameterTable& table, int count, TaskMode mode) {
  return std::make_unique<QuadrotorEnv>("quadrotor-x500", read_quadrotor_parameters(table, "x500"),
                                        count, mode);
}

int quadrotor_episode_steps(const Parameters& given) {
  return quadrotor_parameters("quadrotor", given).episode_steps;
}

}  // namespace alula
