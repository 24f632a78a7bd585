// No parameter changes how many numbers are drawn, so that pinning one leaves the rest as it was.

#include "flight/multirotor/equations.h"

namespace alula::flight {
namespace {

constexpr Vector<float> kUp{0, 0, 1};
constexpr float kNever = 1e9;  // steps

/// In [0, 1), and mostly small: a quarter are above 0.56.
float draw_mostly_small(Random& random) {
  const float lot = random.uniform();
  return lot * lot;
}

float draw_turn(Random& random) { return random.uniform(-kPi, kPi); }

Vector<float> draw_level_direction(Random& random) {
  const float angle = draw_turn(random);
  return {std::cos(angle), std::sin(angle), 0};
}

/// Thrust has less to spare along the vertical than tilting gives sideways.
Vector<float> flattened(Vector<float> a, float share) { return {a.x, a.y, share * a.z}; }

}  // namespace

void Multirotor::reset(State<float>& s, Random& random, float difficulty) const {
  s.time_limit = static_cast<float>(p.episode_steps) *
                 shrinkage(random.uniform(), is_training ? p.short_episode_share : 0);
  const float lot = random.uniform();
  s.is_grounded = lot < p.takeoff_share ? 1 : 0;
  draw_course(s, random, reach_at(difficulty));
  draw_physics(s, random);
  draw_start(s, random, reach_at(difficulty), /*is_flipped=*/lot >= 1 - p.flip_share);
}

void Multirotor::draw_course(State<float>& s, Random& random, float reach) const {
  const multirotor::Envelope& most = p.envelope;
  const bool from_rest = s.is_grounded != 0;
  const bool moves = random.uniform() >= p.hover_share;
  const auto draw_cruise = [&](bool is_wanted) {
    const float speed = reach * most.speed / 2 * draw_mostly_small(random);
    return (is_wanted ? speed : 0) * flattened(draw_direction(random), p.vertical_share);
  };
  const Vector<float> cruise = draw_cruise(moves && !from_rest);
  const Vector<float> later = draw_cruise(moves);
  const bool jumps = random.uniform() < p.jump_share;
  const int jump_step = 1 + random.below(p.episode_steps);
  s.jump_step = jumps ? static_cast<float>(jump_step) : kNever;
  const float jump_size = reach * p.agility * p.jump_distance * random.uniform();
  const Vector<float> jump = jump_size * draw_direction(random);
  s.path = {{{0, cruise.x, jump.x, later.x - cruise.x, {}},
             {0, cruise.y, jump.y, later.y - cruise.y, {}},
             {0, cruise.z, jump.z, later.z - cruise.z, {}}}};

  // Waves of random accelerations, scaled together so that even their peaks stay in the envelope.
  std::array<float, 3> peak_speeds{};
  std::array<float, 3> peak_accelerations{};
  for (std::size_t axis = 0; axis < 3; ++axis) {
    for (Wave<float>& wave : s.path[axis].waves) {
      const float rate = draw(random, p.path_rate);
      const float acceleration = random.uniform(0.01F, 1) * (axis == 2 ? p.vertical_share : 1);
      wave = {acceleration / (rate * rate), rate, draw_turn(random)};
      if (from_rest) wave.phase = axis == 2 ? -kPi / 2 : std::copysign(kPi / 2, wave.phase);
      peak_speeds[axis] += acceleration / rate;
      peak_accelerations[axis] += acceleration;
    }
  }
  const float scale = reach * std::sqrt(random.uniform()) *
                      std::min(most.acceleration / length(Vector<float>::of(peak_accelerations)),
                               (most.speed - std::max(length(cruise), length(later))) /
                                   length(Vector<float>::of(peak_speeds)));
  for (auto& course : s.path) {
    for (Wave<float>& wave : course.waves) wave.amplitude *= moves ? scale : 0;
  }

  const bool turns = random.uniform() < p.turning_share;
  const float yaw_rate = (turns ? reach * most.yaw_rate : 0) * random.uniform(-1, 1);
  const float steady = random.uniform();
  const float rate = draw(random, p.path_rate);
  s.heading.start = draw_turn(random);
  s.heading.speed = steady * yaw_rate;
  s.heading.jump = reach * draw_mostly_small(random);
  s.heading.jump *= draw_turn(random);
  s.heading.waves[0] = {(1 - steady) * yaw_rate / rate, rate, draw_turn(random)};
  follow_course(s, 0.0F);
}

void Multirotor::draw_start(State<float>& s, Random& random, float reach, bool is_flipped) const {
  const bool takes_off = s.is_grounded != 0;
  const auto offset = [&](float most) {
    const float size = reach * most * draw_mostly_small(random);
    return size * draw_direction(random);
  };
  Body<float>& body = s.vehicle.body;
  body.position = s.reference.position + offset(p.start_position);
  body.velocity = s.reference.velocity + offset(p.start_velocity);
  body.rate = offset(p.start_body_rate + (is_flipped ? p.flip_body_rate : 0));
  const float heading_share = reach * random.uniform();
  const Quaternion<float> level = turn(s.yaw + heading_share * draw_turn(random), kUp);
  // Training dwells on the steepest flips, where the right way round is hardest to learn.
  const float share = std::pow(random.uniform(), is_flipped && is_training ? 0.5F : 1.0F);
  const float tilt = reach * share * (is_flipped ? p.envelope.tilt : p.start_tilt);
  body.attitude = turn(tilt, draw_level_direction(random)) * level;
  if (takes_off) {
    body = {body.position, {}, level, {}};
    body.position.z = s.reference.position.z - std::abs(body.position.z - s.reference.position.z);
  }

  for (int r = 0; r < p.rotors(); ++r) {
    s.vehicle.rotor_speeds[r] = takes_off ? 0 : p.airframe.rotors[r].hover_speed;
    for (int age = 0; age <= oldest_age(); ++age) {
      s.vehicle.actions[age * p.rotors() + r] = p.commands[r].hover_action;
    }
  }
}

void Multirotor::draw_physics(State<float>& s, Random& random) const {
  auto& vehicle = s.vehicle;
  vehicle.mass_scale = draw(random, p.mass_scale);
  vehicle.inertia_scale = draw(random, p.inertia_scale);
  s.lag_scale = draw(random, p.lag_scale);
  const float extra_lag = draw(random, p.extra_lag);
  vehicle.set_lag((s.lag_scale * p.airframe.lag_up + extra_lag) / dt(),
                  (s.lag_scale * p.airframe.lag_down + extra_lag) / dt());
  vehicle.delay_steps = draw_whole(random, p.delay_steps);
  if (random.uniform() < p.least_delay_share) vehicle.delay_steps = float(p.delay_steps.low);
  for (int r = 0; r < p.rotors(); ++r) vehicle.thrust_scales[r] = draw(random, p.thrust_scale);
  const int weak_rotor = random.below(p.rotors());
  vehicle.thrust_scales[weak_rotor] *= draw(random, p.weak_motor);

  s.side_drag = draw(random, p.side_drag);
  s.vertical_drag = draw(random, p.vertical_drag);
  s.drag_height = p.arm * draw(random, p.drag_height);
  const float wind_speed = draw(random, p.wind);
  s.wind = wind_speed * draw_level_direction(random);
  s.gust_sigma = p.gust_share * wind_speed * draw_mostly_small(random);
  Random gusts(random.bits());
  s.gust = s.gust_sigma * normal_vector(gusts);
  s.noise_level = draw(random, p.noise_scale);
}

}  // namespace alula::flight
