#pragma once

#include <algorithm>

#include "alula/differentiable.h"
#include "flight/draws.h"
#include "flight/quadrotor/parameters.h"
#include "flight/vehicle.h"

namespace alula::flight {

/// One instance of the quadrotor tasks. starts.cpp begins its episodes.
struct Quadrotor {
  template <class T>
  struct State {
    Reference<T> reference;
    Score<T> score;
    T phase;  // in laps
    T path_size;
    T time_limit;    // in steps
    Vector<T> wind;  // in weights, as is the gust
    Vector<T> gust;
    Vector<T> torque;
    T lag_scale;
    Vehicle<T, kMaxRotors, std::max(kMaxActionHistory, kMaxDelaySteps + 1)> vehicle;
  };

  EnvSpec spec() const;
  void reset(State<float>& s, Random& random, float difficulty) const;
  void list_state(State<float>& s, StateList& listed) const;

  template <class T>
  StepOf<T> step(State<T>& s, std::span<const T> action, auto& context) const {
    s.vehicle.command(action, oldest_age());
    s.phase += dt() / p.lap_seconds;
    s.phase -= math::floor(s.phase + 0.5F);
    follow_path(s);
    const Surroundings<T> around{disturbance(s) - Vector<T>{0, 0, p.gravity}, p.drag, s.torque};
    s.vehicle.fly(p.airframe, dt(), around, [&](int rotor) {
      return 0.5F * s.vehicle.delayed_action(rotor, p.rotors(), int(p.delay_steps.high)) + 0.5F;
    });
    s.gust = p.gust > 0 ? wander(s.gust, p.gust, p.gust_seconds / dt(), context) : Vector<T>{};

    const Body<T>& body = s.vehicle.body;
    const Vector<T> error = body.position - s.reference.position;
    const T squared_change = s.vehicle.squared_action_change(p.rotors());
    s.score.add(context.steps > p.settle_steps, dot(error, error), squared_change);
    const T cost = p.reward.position * length(error) +
                   p.reward.velocity * length(body.velocity - s.reference.velocity) +
                   p.reward.body_rate * length(body.rate) +
                   p.reward.yaw * math::abs(body.attitude.v.z) +
                   p.reward.action_change * math::sqrt(squared_change);
    return {math::max(p.reward.alive - cost, 0), !is_flying(s), context.steps >= s.time_limit};
  }

  template <class T>
  void observe(const State<T>& s, std::span<T> seen, auto& context) const {
    const Body<T>& body = s.vehicle.body;
    Body<T> sensed = body;
    sensed.position = body.position + p.position_noise * normal_vector(context);
    sensed.velocity = body.velocity + p.velocity_noise * normal_vector(context);
    sensed.rate = body.rate + p.body_rate_noise * normal_vector(context);
    if (p.attitude_noise > 0) {
      sensed.attitude = body.attitude.nudged(p.attitude_noise * normal_vector(context));
    }
    write_observation(s, sensed, seen);
  }

  template <class T>
  void observe_privileged(const State<T>& s, std::span<T> seen) const {
    const auto& vehicle = s.vehicle;
    RowWriter<T> row = write_observation(s, vehicle.body, seen);
    row.put(vehicle.rotor_speeds.data(), p.rotors());
    row.put(disturbance(s));
    row.put(1 / vehicle.inertia_scale *
            Matrix3x3<T>::of(p.airframe.inverse_inertia).times(s.torque));
    row.put(Vector<T>{vehicle.mass_scale, vehicle.inertia_scale, s.lag_scale});
    row.put(vehicle.delay_steps);
    row.put(vehicle.thrust_scales.data(), p.rotors());
  }

  void metrics(const State<float>& s, std::span<float> figures) const {
    s.score.write(!is_flying(s), p.rotors(), figures);
  }

  const char* name;
  QuadrotorParameters p;
  bool is_training;

 private:
  float dt() const { return static_cast<float>(1 / p.control_rate_hz); }
  int oldest_age() const { return std::max({p.action_history - 1, int(p.delay_steps.high), 1}); }

  void draw_pose(Body<float>& body, Random& random, float reach) const;
  void draw_physics(State<float>& s, Random& random) const;

  // size · (sin 2a / 2, sin a, 0), and its derivatives in time
  template <class T>
  void follow_path(State<T>& s) const {
    const float rate = 2 * kPi / p.lap_seconds;
    const T sin = math::sin(2 * kPi * s.phase);
    const T cos = math::cos(2 * kPi * s.phase);
    const T y = s.path_size * sin;
    s.reference = {{y * cos, y, 0},
                   rate * s.path_size * Vector<T>{cos * cos - sin * sin, cos, 0},
                   {-4 * rate * rate * y * cos, -rate * rate * y, 0}};
  }

  template <class T>
  Vector<T> disturbance(const State<T>& s) const {
    return p.gravity * (s.wind + s.gust);
  }

  template <class T>
  math::Flag<T> is_flying(const State<T>& s) const {
    return is_within(s.vehicle.body.position - s.reference.position, p.max_position_error) &&
           is_within(s.vehicle.body.rate, p.max_body_rate);
  }

  /// In the order of quadrotor_observation.
  template <class T>
  RowWriter<T> write_observation(const State<T>& s, const Body<T>& body, std::span<T> seen) const {
    const Matrix3x3<T> rotation = body.attitude.rotation();
    RowWriter<T> row{seen.data()};
    for (const Vector<T>& part :
         {body.position - s.reference.position, body.velocity - s.reference.velocity,
          s.reference.acceleration, rotation.x, rotation.y, rotation.z, body.rate}) {
      row.put(part);
    }
    row.put(s.vehicle.actions.data(), p.action_history * p.rotors());
    return row;
  }
};

}  // namespace alula::flight
