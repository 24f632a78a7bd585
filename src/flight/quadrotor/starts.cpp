#include "flight/quadrotor/equations.h"

namespace alula::flight {
namespace {

float draw_either_sign(Random& random, Bounds bounds) {
  const float side = random.uniform(-1, 1);
  const double size = bounds.low + (bounds.high - bounds.low) * std::abs(side);
  return std::copysign(static_cast<float>(size), side);
}

constexpr std::array kAxes = {&Vector<float>::x, &Vector<float>::y, &Vector<float>::z};

}  // namespace

// No parameter changes how many numbers are drawn, so that pinning one leaves the rest as it was.
void Quadrotor::reset(State<float>& s, Random& random, float difficulty) const {
  const float time_lot = Random(random.bits()).uniform();
  s.phase = random.uniform(-0.5F, 0.5F);
  s.path_size = p.path_size * shrinkage(random.uniform(), is_training ? p.small_path_share : 0);
  s.time_limit = static_cast<float>(p.episode_steps) *
                 shrinkage(time_lot, is_training ? p.short_episode_share : 0);
  follow_path(s);

  Body<float>& body = s.vehicle.body;
  draw_pose(body, random, reach_at(difficulty));
  body.position = body.position + s.reference.position;
  body.velocity = body.velocity + s.reference.velocity;
  draw_physics(s, random);
  for (int r = 0; r < p.rotors(); ++r) {
    const Rotor& rotor = p.airframe.rotors[r];
    s.vehicle.rotor_speeds[r] = rotor.hover_speed;
    for (int age = 0; age <= oldest_age(); ++age) {
      s.vehicle.actions[age * p.rotors() + r] = rotor.hover_action();
    }
  }
}

void Quadrotor::draw_pose(Body<float>& body, Random& random, float reach) const {
  for (const auto axis : kAxes) {
    body.position.*axis = reach * random.uniform(-p.start_position, p.start_position);
    body.velocity.*axis = reach * random.uniform(-p.start_velocity, p.start_velocity);
    body.rate.*axis = reach * random.uniform(-p.start_body_rate, p.start_body_rate);
  }
  const Vector<float> axis = draw_direction(random);
  body.attitude = turn(reach * random.uniform(0, p.start_angle), axis);
}

void Quadrotor::draw_physics(State<float>& s, Random& random) const {
  auto& vehicle = s.vehicle;
  vehicle.mass_scale = draw(random, p.mass_scale);
  vehicle.inertia_scale = draw(random, p.inertia_scale);
  s.lag_scale = draw(random, p.lag_scale);
  vehicle.set_lag(s.lag_scale * p.airframe.lag_up / dt(), s.lag_scale * p.airframe.lag_down / dt());
  vehicle.delay_steps = draw_whole(random, p.delay_steps);

  const float thrust_scale = draw(random, p.thrust_scale);
  for (int r = 0; r < p.rotors(); ++r) {
    vehicle.thrust_scales[r] = thrust_scale * (1 + p.motor_mismatch * random.uniform(-1, 1));
  }
  Random gusts(random.bits());
  for (const auto axis : kAxes) {
    s.wind.*axis = draw_either_sign(random, p.wind);
    s.torque.*axis = draw_either_sign(random, p.torque);
    s.gust.*axis = p.gust > 0 ? p.gust * gusts.normal() : 0;
  }
}

}  // namespace alula::flight
