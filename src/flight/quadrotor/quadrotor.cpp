#include "flight/quadrotor/quadrotor.h"

#include <cmath>
#include <numbers>

#include "flight/quadrotor/equations.h"
#include "flight/specs.h"
#include "tasks/built_in.h"
#include "tasks/simulation.h"

namespace alula {

EnvSpec flight::Quadrotor::spec() const {
  Names seen;
  seen.add_axes("position_error", "m");
  seen.add_axes("velocity_error", "m/s");
  seen.add_axes("reference_acceleration", "m/s^2");
  seen.add_rotation();
  seen.add_axes("body_rate", "rad/s");
  seen.add_history(p.action_history, p.rotors());

  Names known = seen;
  known.add_rotors("rotor_speed", p.rotors());
  known.add_axes("disturbance", "m/s^2");
  known.add_axes("angular_disturbance", "rad/s^2");
  known.all.insert(known.all.end(),
                   {"mass_scale [1]", "inertia_scale [1]", "lag_scale [1]", "delay [step]"});
  known.add_rotors("thrust_scale", p.rotors());

  std::vector<float> hover;
  for (const Rotor& rotor : p.airframe.rotors) hover.push_back(rotor.hover_action());
  return flight_spec(name, p.control_rate_hz, hover, seen, known);
}

void flight::Quadrotor::list_state(State<float>& s, StateList& listed) const {
  s.vehicle.list_state(listed, p.rotors());
  list_tracking(listed, s.reference, s.score);
  listed.add("phase", s.phase);
  listed.add("path_size", s.path_size);
  listed.add("time_limit", s.time_limit);
  listed.add("wind", as_floats(s.wind));
  listed.add("gust", as_floats(s.gust));
  listed.add("torque", as_floats(s.torque));
  listed.add("lag_scale", s.lag_scale);
}

namespace {

Scene::Constants scene_constants(const QuadrotorParameters& p) {
  constexpr int kPathSegments = 120;
  Scene::Constants constants = flight::rotor_constants(p.airframe);
  // The whole lap, which an episode may not get round.
  std::vector<double>& path = constants["reference_path"];
  for (int i = 0; i <= kPathSegments; ++i) {
    const double angle = 2 * std::numbers::pi * i / kPathSegments;
    const double y = p.path_size * std::sin(angle);
    path.insert(path.end(), {y * std::cos(angle), y, 0});
  }
  return constants;
}

std::vector<Stress> stresses(const QuadrotorParameters& trained) {
  return {flight::scale_stress("mass", "mass_scale", trained.mass_scale, 0.1),
          flight::scale_stress("thrust", "thrust_scale", trained.thrust_scale, 0.1),
          flight::scale_stress("lag", "lag_scale", trained.lag_scale, 0.5),
          flight::delay_stress(trained.delay_steps, kMaxDelaySteps),
          flight::wind_stress(trained.wind, 0.05, kMaxWind)};
}

Task task_of(const char* name, const std::string& airframe, const std::string& summary) {
  const auto build = [=](ParameterTable& table, int count, TaskMode mode) {
    return simulate(flight::Quadrotor{name, read_quadrotor_parameters(table, airframe),
                                      mode == TaskMode::kTraining},
                    count);
  };
  const auto read = [=](const Parameters& given) {
    ParameterTable table(given);
    return read_quadrotor_parameters(table, airframe);
  };
  Task task = declared_task(name, "ppo", summary, build, flight::flight_scene());
  task.file_key = "airframe";
  task.scene.constants = [=](const Parameters& given) { return scene_constants(read(given)); };
  task.stresses = [=](const Parameters& given) { return stresses(read(given)); };
  task.controller = [=](const Parameters& given) { return quadrotor_controller(read(given)); };
  task.steps_to_survive = [=](const Parameters& given) { return read(given).episode_steps; };
  return task;
}

}  // namespace

Task quadrotor_task() {
  return task_of("quadrotor", "crazyflie", "Fly a figure eight by commanding rotor speeds");
}

Task quadrotor_x500_task() {
  return task_of("quadrotor-x500", "x500", "Fly a figure eight with a 2 kg airframe");
}

}  // namespace alula
