#pragma once

#include <algorithm>

#include "alula/differentiable.h"
#include "flight/draws.h"
#include "flight/multirotor/parameters.h"
#include "flight/vehicle.h"

namespace alula::flight {

/// amplitude · sin(rate · t + phase)
template <class T>
struct Wave {
  T amplitude, rate, phase;
};

/// One coordinate of a reference: a line, waves on it, and one jump.
template <class T, std::size_t kWaves>
struct Course {
  T start, speed, jump, speed_jump;
  std::array<Wave<T>, kWaves> waves;

  /// The coordinate, and its first two derivatives.
  std::array<T, 3> at(const T& time, const T& jump_time) const {
    const T has_jumped = math::select(time >= jump_time, T(1), 0);
    std::array<T, 3> sum{
        start + speed * time + has_jumped * (jump + speed_jump * (time - jump_time)),
        speed + has_jumped * speed_jump, 0};
    for (const auto& [amplitude, rate, phase] : waves) {
      const T angle = rate * time + phase;
      const T offset = amplitude * math::sin(angle);
      sum = {sum[0] + offset, sum[1] + amplitude * rate * math::cos(angle),
             sum[2] - rate * rate * offset};
    }
    return sum;
  }
};

/// One instance of the multirotor task. starts.cpp begins its episodes.
struct Multirotor {
  template <class T>
  struct State {
    Reference<T> reference;
    T yaw, yaw_rate;  // the wanted ones
    Score<T> score;
    std::array<Course<T, 2>, 3> path;
    Course<T, 1> heading;
    T jump_step;
    T time_limit;  // in steps
    T lag_scale;
    T side_drag, vertical_drag, drag_height;
    Vector<T> wind, gust;
    T gust_sigma;
    T noise_level;
    T is_grounded;
    Vehicle<T, multirotor::kMostRotors, multirotor::kMostDelaySteps + 1> vehicle;
  };

  EnvSpec spec() const;
  void reset(State<float>& s, Random& random, float difficulty) const;
  void list_state(State<float>& s, StateList& listed) const;

  template <class T>
  StepOf<T> step(State<T>& s, std::span<const T> action, auto& context) const {
    s.vehicle.command(action, oldest_age());
    const Body<T> before = s.vehicle.body;
    s.vehicle.fly(p.airframe, dt(), surroundings(s), [&](int rotor) {
      const T delayed = s.vehicle.delayed_action(rotor, p.rotors(), int(p.delay_steps.high));
      return p.commands[rotor].middle + p.commands[rotor].reach * delayed;
    });
    if (p.takeoff_share > 0) hold_on_ground(s, before);
    s.gust = wander(s.gust, s.gust_sigma, p.gust_seconds / dt(), context);
    follow_course(s, context.steps);

    const Vector<T> error = s.vehicle.body.position - s.reference.position;
    const T since_jump = context.steps - s.jump_step;
    s.score.add(context.steps > p.settle_steps && (since_jump < 0 || since_jump > p.settle_steps),
                dot(error, error), s.vehicle.squared_action_change(p.rotors()));
    return {p.reward.alive - cost(s), !is_flying(s), context.steps >= s.time_limit};
  }

  template <class T>
  void observe(const State<T>& s, std::span<T> seen, auto& context) const {
    const Body<T>& body = s.vehicle.body;
    const auto noise = [&](float sigma) { return sigma * s.noise_level * normal_vector(context); };
    write_observation(
        s,
        {body.position + noise(p.position_noise), body.velocity + noise(p.velocity_noise),
         body.attitude.nudged(noise(p.attitude_noise)), body.rate + noise(p.body_rate_noise)},
        seen);
    if (p.host != multirotor::Host::kPx4) return;
    for (T& action : seen.last(p.rotors())) action = math::select(context.steps > 0, action, 0);
  }

  template <class T>
  void observe_privileged(const State<T>& s, std::span<T> seen) const {
    const auto& vehicle = s.vehicle;
    RowWriter<T> row = write_observation(s, vehicle.body, seen);
    row.put(length(vehicle.body.position - s.reference.position));
    row.put(drag(s));
    row.put(Vector<T>{vehicle.mass_scale, vehicle.inertia_scale, s.lag_scale});
    row.put(vehicle.delay_steps);
    row.put(vehicle.rotor_speeds.data(), p.rotors());
    row.put(vehicle.thrust_scales.data(), p.rotors());
  }

  void metrics(const State<float>& s, std::span<float> figures) const {
    s.score.write(!is_flying(s), p.rotors(), figures);
  }

  multirotor::Rules p;
  bool is_training;

 private:
  float dt() const { return static_cast<float>(1 / p.control_rate_hz); }
  int oldest_age() const { return std::max({p.action_history - 1, int(p.delay_steps.high), 1}); }

  void draw_course(State<float>& s, Random& random, float reach) const;
  void draw_start(State<float>& s, Random& random, float reach, bool is_flipped) const;
  void draw_physics(State<float>& s, Random& random) const;

  template <class T>
  void follow_course(State<T>& s, const T& steps) const {
    const auto at = [&](const auto& course) { return course.at(steps * dt(), s.jump_step * dt()); };
    const std::array<T, 3> x = at(s.path[0]), y = at(s.path[1]), z = at(s.path[2]);
    s.reference = {{x[0], y[0], z[0]}, {x[1], y[1], z[1]}, {x[2], y[2], z[2]}};
    const std::array<T, 3> heading = at(s.heading);
    s.yaw = heading[0];
    s.yaw_rate = heading[1];
  }

  /// As an acceleration, in the body's frame. Rotors make most of it, so it is linear in airspeed.
  template <class T>
  Vector<T> drag(const State<T>& s) const {
    const Body<T>& body = s.vehicle.body;
    const Vector<T> air =
        body.attitude.rotation().transposed_times(s.wind + s.gust - body.velocity);
    return {s.side_drag * air.x, s.side_drag * air.y, s.vertical_drag * air.z};
  }

  template <class T>
  Surroundings<T> surroundings(const State<T>& s) const {
    const Vector<T> pushed = drag(s);
    return {s.vehicle.body.attitude.rotation().times(pushed) - Vector<T>{0, 0, p.gravity}, 0,
            cross(Vector<T>{0, 0, p.airframe.mass * s.vehicle.mass_scale * s.drag_height}, pushed)};
  }

  /// The ground carries a vehicle until its rotors do, and is gone from then on.
  template <class T>
  static void hold_on_ground(State<T>& s, const Body<T>& before) {
    Body<T>& body = s.vehicle.body;
    s.is_grounded = math::select(body.velocity.z > 0, 0, s.is_grounded);
    body = (1 - s.is_grounded) * body + s.is_grounded * before;
  }

  /// Each size is rounded off near 0, where its slope would otherwise jump.
  template <class T>
  T cost(const State<T>& s) const {
    const auto size = [](const Vector<T>& a, float rounding) {
      return math::sqrt(dot(a, a) + rounding * rounding);
    };
    const multirotor::Reward& weight = p.reward;
    const Body<T>& body = s.vehicle.body;
    const auto& [w, axis] = body.attitude;
    const Vector<T> error = body.position - s.reference.position;
    const T distance = size(error, 0.002F);
    // Concave, so that lost vehicles do not drown out the last millimetres.
    const T nearness = weight.near_range * math::log(1 + distance / weight.near_range);
    // Heading for the reference is rewarded before it shows in the distance.
    const Vector<T> wanted_velocity =
        s.reference.velocity - weight.approach_speed / math::max(distance, 1) * error;
    // The sine of half the error in heading, and the cosine of half the tilt.
    const T twist = axis.z * math::cos(s.yaw / 2) - w * math::sin(s.yaw / 2);
    const T uprightness = size({w, axis.z, 0}, 0.001F);
    return weight.near * nearness + weight.position * distance +
           weight.velocity * size(body.velocity - wanted_velocity, 0.02F) +
           weight.body_rate * size(body.rate - Vector<T>{0, 0, s.yaw_rate}, 0.1F) +
           weight.yaw * size({twist, 0, 0}, 0.02F) +
           weight.tilt * math::max(std::cos(weight.free_tilt / 2) - uprightness, 0) +
           weight.action_change * s.vehicle.squared_action_change(p.rotors()) / p.rotors();
  }

  template <class T>
  math::Flag<T> is_flying(const State<T>& s) const {
    return length(s.vehicle.body.position - s.reference.position) <= p.max_position_error &&
           is_within(s.vehicle.body.rate, p.max_body_rate);
  }

  template <class T>
  RowWriter<T> write_observation(const State<T>& s, const Body<T>& body, std::span<T> seen) const {
    RowWriter<T> row{seen.data()};
    p.host == multirotor::Host::kPx4 ? sense_as_px4(s, body, row) : sense(s, body, row);
    row.put(s.vehicle.actions.data(), p.action_history * p.rotors());
    return row;
  }

  template <class T>
  void sense_as_px4(const State<T>& s, const Body<T>& body, RowWriter<T>& row) const {
    const Quaternion<T> back{math::cos(s.yaw / 2), {0, 0, -math::sin(s.yaw / 2)}};
    const auto put_error = [&](const Vector<T>& in_world, float limit) {
      const auto [x, y, z] = back.rotation().times(in_world);
      for (const T& axis : {x, y, z}) row.put(math::clamp(axis, -limit, limit));
    };
    put_error(body.position - s.reference.position, p.position_error_clip);
    const Matrix3x3<T> rotation = (back * body.attitude).rotation();
    for (const Vector<T>& line : {rotation.x, rotation.y, rotation.z}) row.put(line);
    put_error(body.velocity - s.reference.velocity, p.velocity_error_clip);
    row.put(body.rate);
  }

  /// In the order of multirotor::seen.
  template <class T>
  void sense(const State<T>& s, const Body<T>& body, RowWriter<T>& row) const {
    const auto shortened = [](const Vector<T>& a, float limit) {
      return limit / math::max(length(a), limit) * a;
    };
    // By half angles, which the cost needs too.
    const T cos = math::cos(s.yaw / 2), sin = math::sin(s.yaw / 2);
    const Matrix3x3<T> rotation = body.attitude.rotation();
    for (const Vector<T>& in_world :
         {shortened(body.position - s.reference.position, p.position_error_clip),
          shortened(body.velocity - s.reference.velocity, p.velocity_error_clip),
          s.reference.acceleration, s.reference.velocity, Vector<T>{0, 0, 1},
          Vector<T>{cos * cos - sin * sin, 2 * sin * cos, 0}}) {
      row.put(rotation.transposed_times(in_world));
    }
    row.put(body.rate);
    row.put(s.yaw_rate);
  }
};

}  // namespace alula::flight
