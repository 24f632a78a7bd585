#include "flight/multirotor/multirotor.h"

#include "flight/multirotor/controller.h"
#include "flight/multirotor/equations.h"
#include "flight/specs.h"
#include "tasks/built_in.h"
#include "tasks/simulation.h"

namespace alula {

using multirotor::Host;

EnvSpec flight::Multirotor::spec() const {
  Names seen;
  seen.add_axes("position_error", "m");
  if (p.host == Host::kPx4) seen.add_rotation();
  seen.add_axes("velocity_error", "m/s");
  if (p.host == Host::kOwn) {
    seen.add_axes("reference_acceleration", "m/s^2");
    seen.add_axes("reference_velocity", "m/s");
    seen.add_axes("up", "1");
    seen.add_axes("heading", "1");
  }
  seen.add_axes("body_rate", "rad/s");
  if (p.host == Host::kOwn) seen.all.emplace_back("reference_yaw_rate [rad/s]");
  seen.add_history(p.action_history, p.rotors());

  Names known = seen;
  known.all.emplace_back("distance [m]");
  known.add_axes("drag", "m/s^2");
  known.all.insert(known.all.end(),
                   {"mass_scale [1]", "inertia_scale [1]", "lag_scale [1]", "delay [step]"});
  known.add_rotors("rotor_speed", p.rotors());
  known.add_rotors("thrust_scale", p.rotors());

  std::vector<float> hover;
  for (int r = 0; r < p.rotors(); ++r) hover.push_back(p.commands[r].hover_action);
  return flight_spec(p.name(), p.control_rate_hz, hover, seen, known);
}

void flight::Multirotor::list_state(State<float>& s, StateList& listed) const {
  s.vehicle.list_state(listed, p.rotors());
  list_tracking(listed, s.reference, s.score);
  listed.add("reference_yaw", s.yaw);
  listed.add("reference_yaw_rate", s.yaw_rate);
  listed.add("path", as_floats(s.path));
  listed.add("heading", as_floats(s.heading));
  listed.add("jump_step", s.jump_step);
  listed.add("time_limit", s.time_limit);
  listed.add("lag_scale", s.lag_scale);
  listed.add("side_drag", s.side_drag);
  listed.add("vertical_drag", s.vertical_drag);
  listed.add("drag_height", s.drag_height);
  listed.add("wind", as_floats(s.wind));
  listed.add("gust", as_floats(s.gust));
  listed.add("gust_sigma", s.gust_sigma);
  listed.add("noise_level", s.noise_level);
  listed.add("is_grounded", s.is_grounded);
}

namespace {

multirotor::Rules rules_from(const Parameters& given, Host host) {
  ParameterTable table(given);
  return read_rules(table, host);
}

std::vector<Stress> multirotor_stresses(const multirotor::Rules& trained) {
  const double weakest = trained.weak_motor.low;
  return {flight::scale_stress("mass", "mass_scale", trained.mass_scale, 0.1),
          flight::scale_stress("thrust", "thrust_scale", trained.thrust_scale, 0.1),
          {"one motor",
           "weak_motor",
           trained.weak_motor,
           {weakest, 0.9 * weakest, 0.8 * weakest, 0.7 * weakest}},
          flight::scale_stress("lag", "lag_scale", trained.lag_scale, 0.5),
          flight::delay_stress(trained.delay_steps, multirotor::kMostDelaySteps),
          flight::wind_stress(trained.wind, 1, multirotor::kMostWind)};
}

Task task_for(Host host, const std::string& name, const std::string& summary) {
  const auto build = [=](ParameterTable& table, int count, TaskMode mode) {
    return simulate(flight::Multirotor{read_rules(table, host), mode == TaskMode::kTraining},
                    count);
  };
  Task task = declared_task(name, "apg", summary, build, flight::flight_scene());
  task.make_as_trained = [=](int count, const Parameters& changed, const Parameters& trained) {
    const multirotor::Rules before = rules_from(trained, host);
    const auto build_changed = [&](ParameterTable& table, int size, TaskMode) {
      return simulate(flight::Multirotor{read_rules(table, host, &before), false}, size);
    };
    return make_declared(build_changed, count, changed);
  };
  task.file_key = "airframe";
  task.scene.name = "multirotor";
  task.scene.channels.push_back({"reference_yaw"});
  task.scene.constants = [=](const Parameters& given) {
    return flight::rotor_constants(rules_from(given, host).airframe);
  };
  task.stresses = [=](const Parameters& given) {
    return multirotor_stresses(rules_from(given, host));
  };
  task.steps_to_survive = [=](const Parameters& given) {
    return rules_from(given, host).episode_steps;
  };
  return task;
}

}  // namespace

Task multirotor_task() {
  Task task = task_for(Host::kOwn, "multirotor", "Fly any path and heading, on 4 to 8 rotors");
  task.controller = [](const Parameters& given) {
    return multirotor_controller(rules_from(given, Host::kOwn));
  };
  return task;
}

Task multirotor_px4_task() {
  return task_for(Host::kPx4, "multirotor-px4",
                  "Fly 4 rotors along any path, for PX4's module mc_raptor");
}

}  // namespace alula
