#pragma once

#include <cmath>

#include "alula/state.h"
#include "flight/airframe.h"
#include "flight/vectors.h"

// The physics of a multirotor, which every flight task shares.

namespace alula::flight {

template <class T>
struct Body {
  Vector<T> position;
  Vector<T> velocity;
  Quaternion<T> attitude;
  Vector<T> rate;

  friend Body operator+(const Body& a, const Body& b) {
    return {a.position + b.position, a.velocity + b.velocity, a.attitude + b.attitude,
            a.rate + b.rate};
  }
  friend Body operator*(T s, const Body& a) {
    return {s * a.position, s * a.velocity, s * a.attitude, s * a.rate};
  }
};

template <class T>
struct Reference {
  Vector<T> position;
  Vector<T> velocity;
  Vector<T> acceleration;
};

/// All that acts on a body beside its rotors.
template <class T>
struct Surroundings {
  Vector<T> acceleration;  // gravity included
  T drag;                  // a force against the velocity, per m/s
  Vector<T> torque;
};

/// One vehicle of at most `kRotors`, which keeps its last `kAges` actions.
template <class T, int kRotors, int kAges>
struct Vehicle {
  Body<T> body;
  T mass_scale;
  T inertia_scale;
  T delay_steps;
  std::array<T, 2> half_step_decay;  // of a rotor's lag: speeding up, slowing down
  std::array<T, kRotors> rotor_speeds;
  std::array<T, kRotors> thrust_scales;
  std::array<T, std::size_t{kAges} * kRotors> actions;  // newest first, without gaps

  /// Ages the stored actions, up to `oldest_age`, and adds the new one.
  void command(std::span<const T> action, int oldest_age) {
    const int rotors = static_cast<int>(action.size());
    for (int i = oldest_age * rotors - 1; i >= 0; --i) actions[i + rotors] = actions[i];
    for (int r = 0; r < rotors; ++r) actions[r] = math::clamp(action[r], -1, 1);
  }

  /// The action that reaches a rotor now.
  T delayed_action(int rotor, int rotors, int longest_delay) const {
    T action = actions[rotor];
    for (int age = 1; age <= longest_delay; ++age) {
      action = math::select(delay_steps >= age, actions[age * rotors + rotor], action);
    }
    return action;
  }

  T squared_action_change(int rotors) const {
    T sum = 0;
    for (int r = 0; r < rotors; ++r) {
      const T change = actions[r] - actions[rotors + r];
      sum += change * change;
    }
    return sum;
  }

  /// One step of the classical Runge-Kutta method, with the rotors' lag solved exactly.
  /// `wanted_speed(rotor)` is in [0, 1].
  template <class Wanted>
  void fly(const Airframe& airframe, float dt, const Surroundings<T>& around,
           const Wanted& wanted_speed) {
    Load start{0, around.torque};
    Load middle = start;
    Load end = start;
    for (int r = 0; r < static_cast<int>(airframe.rotors.size()); ++r) {
      const T wanted = wanted_speed(r);
      T& speed = rotor_speeds[r];
      const T decay = math::select(speed < wanted, half_step_decay[0], half_step_decay[1]);
      const T middle_gap = (speed - wanted) * decay;
      add_rotor(airframe, r, speed, start);
      add_rotor(airframe, r, wanted + middle_gap, middle);
      speed = wanted + middle_gap * decay;
      add_rotor(airframe, r, speed, end);
    }
    const Body<T> k1 = slope(airframe, body, start, around);
    const Body<T> k2 = slope(airframe, body + dt / 2 * k1, middle, around);
    const Body<T> k3 = slope(airframe, body + dt / 2 * k2, middle, around);
    const Body<T> k4 = slope(airframe, body + dt * k3, end, around);
    body = body + dt / 6 * (k1 + 2 * k2 + 2 * k3 + k4);
    body.attitude = body.attitude.normalized();
  }

  /// For rotors whose time constants, speeding up and slowing down, are that many steps.
  void set_lag(float up, float down) {
    half_step_decay = {std::exp(-0.5F / up), std::exp(-0.5F / down)};
  }

  void list_state(StateList& listed, std::size_t rotors) {
    listed.add("position", as_floats(body.position));
    listed.add("velocity", as_floats(body.velocity));
    listed.add("quaternion", as_floats(body.attitude));
    listed.add("body_rate", as_floats(body.rate));
    listed.add("mass_scale", mass_scale);
    listed.add("inertia_scale", inertia_scale);
    listed.add("delay_steps", delay_steps);
    listed.require_range(0, kAges - 1);
    listed.add("half_step_decay", half_step_decay);
    listed.add("rotor_speeds", std::span(rotor_speeds.data(), rotors));
    listed.add("thrust_scales", std::span(thrust_scales.data(), rotors));
    listed.add("actions", std::span(actions.data(), kAges * rotors));
  }

 private:
  struct Load {
    T thrust;
    Vector<T> moment;
  };

  // f = c0 + c1 r + c2 r²;  M = d × (0, 0, f) + (0, 0, s k f)
  void add_rotor(const Airframe& airframe, int index, T speed, Load& load) const {
    const Rotor& rotor = airframe.rotors[index];
    const auto [c0, c1, c2] = airframe.thrust_curve;
    const T thrust = thrust_scales[index] * ((c2 * speed + c1) * speed + c0);
    const Vector<T> arm{rotor.position[1], -rotor.position[0], rotor.spin * airframe.torque_ratio};
    load = {load.thrust + thrust, load.moment + thrust * arm};
  }

  // v' = (R (0, 0, f) − drag v) / m + a;  q' = q ⊗ (0, w) / 2;  w' = J⁻¹ (M − w × J w)
  Body<T> slope(const Airframe& airframe, const Body<T>& at, const Load& load,
                const Surroundings<T>& around) const {
    const T per_mass = 1 / (airframe.mass * mass_scale);
    const Matrix3x3<T> rotation = at.attitude.rotation();
    const Vector<T> up{rotation.x.z, rotation.y.z, rotation.z.z};
    const Vector<T> momentum = Matrix3x3<T>::of(airframe.inertia).times(at.rate);
    const Vector<T> moment = 1 / inertia_scale * load.moment - cross(at.rate, momentum);
    return {
        at.velocity,
        around.acceleration + load.thrust * per_mass * up - around.drag * per_mass * at.velocity,
        at.attitude * Quaternion<T>{0, 0.5F * at.rate},
        Matrix3x3<T>::of(airframe.inverse_inertia).times(moment)};
  }
};

/// One step of an Ornstein-Uhlenbeck process, sampled exactly.
template <class T, class Source>
Vector<T> wander(const Vector<T>& value, Scalar<T> sigma, float steps_per_correlation,
                 Source& source) {
  const float kept = std::exp(-1 / steps_per_correlation);
  return kept * value + sigma * std::sqrt(1 - kept * kept) * normal_vector(source);
}

/// What the metrics `rms_error_m` and `action_change` are made of.
template <class T>
struct Score {
  T squared_error;
  T squared_change;
  T steps;

  void add(math::Flag<T> counts, const T& error, const T& change) {
    squared_error += math::select(counts, error, 0);
    squared_change += math::select(counts, change, 0);
    steps += math::select(counts, T(1), 0);
  }

  /// A crash has neither.
  void write(bool has_crashed, int rotors, std::span<float> figures) const {
    const float count = !has_crashed && steps > 0 ? steps : NAN;
    figures[0] = std::sqrt(squared_error / count);
    figures[1] = std::sqrt(squared_change / (count * static_cast<float>(rotors)));
  }
};

/// Lists what a report's scene and the metrics read.
inline void list_tracking(StateList& listed, Reference<float>& reference, Score<float>& score) {
  listed.add("reference_position", as_floats(reference.position));
  listed.add("reference_velocity", as_floats(reference.velocity));
  listed.add("reference_acceleration", as_floats(reference.acceleration));
  listed.add("metric_sums", as_floats(score));
}

}  // namespace alula::flight
