// The quadrotor's step, for one vector of vehicles at a time.

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "flight/quadrotor/fleet.h"
#include "ops/cpu/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "flight/quadrotor/dynamics.cpp"
#include <hwy/foreach_target.h>

#include "flight/quadrotor/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace alula::HWY_NAMESPACE {
namespace quadrotor {
namespace {

constexpr std::uint32_t kSensorChannels = 0;
constexpr std::uint32_t kAttitudeChannels = 5;
constexpr std::uint32_t kGustChannels = 7;

struct Body {
  V3 position;
  V3 velocity;
  Quaternion attitude;
  V3 rate;
};

HWY_INLINE Body mul_add(V s, const Body& a, const Body& b) {
  return {mul_add(s, a.position, b.position), mul_add(s, a.velocity, b.velocity),
          mul_add(s, a.attitude, b.attitude), mul_add(s, a.rate, b.rate)};
}

/// Thrust per mass, and moment per inertia scale.
struct Load {
  V thrust;
  V3 moment;
};

/// One vector of the fleet's vehicles. All of it is inlined, so that its members stay in registers.
class Flight {
 public:
  HWY_INLINE Flight(Fleet& fleet, std::size_t first)
      : fleet_(fleet),
        p_(fleet.parameters()),
        state_{&fleet.at(0, first), fleet.stride()},
        first_(first),
        lanes_(std::min(kLanes, fleet.count() - first)),
        rotors_(p_.rotors()),
        is_diagonal_(p_.airframe.is_inertia_diagonal),
        dt_(static_cast<float>(1 / p_.control_rate_hz)) {}

  /// Ages the stored actions and adds the new one.
  HWY_INLINE void record(const float* given) {
    const int newest = actions(0);
    const int oldest_age = std::max({p_.action_history - 1, longest_delay(), 1});
    for (int slot = actions(oldest_age) - 1; slot >= newest; --slot) {
      state_.set(slot + rotors_, state_.get(slot));
    }
    read_rows(given + first_ * rotors_, rotors_, lanes_, {state_.at(newest), state_.stride});
  }

  /// Returns whether any vehicle has drawn a new start.
  HWY_INLINE bool step(const EnvOutput& output) {
    for (int slot = actions(0); slot < actions(1); ++slot) {
      state_.set(slot, hn::Clamp(state_.get(slot), all(-1), all(1)));
    }
    hn::StoreU(steps() + hn::Set(Ints(), 1), Ints(), fleet_.steps(first_));
    const V phase = state_.get(Fleet::kPhase) + all(dt_ / p_.lap_seconds);
    state_.set(Fleet::kPhase, phase - hn::Round(phase));
    follow_path();
    integrate();
    blow_gusts();
    const Mask is_flying = score(output);
    observe(output);
    const Mask has_time = hn::ConvertTo(Floats(), steps()) < state_.get(Fleet::kTimeLimit);
    if (hn::AllTrue(Floats(), hn::And(has_time, is_flying))) return false;
    return restart_ended(is_flying, output);
  }

  /// Moves the vehicles that have just drawn a start to their place on the path.
  HWY_INLINE void launch(const EnvOutput& output) {
    follow_path();
    const Mask is_underway = has_reached(1);
    for (int k = 0; k < 6; ++k) {  // position and velocity
      const V value = state_.get(Fleet::kPosition + k);
      const V placed = value + state_.get(Fleet::kReferencePosition + k);
      state_.set(Fleet::kPosition + k, hn::IfThenElse(is_underway, value, placed));
    }
    observe(output);
  }

 private:
  HWY_INLINE int actions(int age) const { return Fleet::actions(age, rotors_); }
  HWY_INLINE int thrust_scales() const { return Fleet::thrust_scales(rotors_); }
  HWY_INLINE hn::Vec<Ints> steps() const { return hn::LoadU(Ints(), fleet_.steps(first_)); }

  HWY_INLINE Mask has_reached(int step) const {
    return hn::RebindMask(Floats(), steps() > hn::Set(Ints(), step - 1));
  }

  HWY_INLINE Noise noise() const {
    return {hn::LoadU(Words(), fleet_.noise_key(0, first_)),
            hn::LoadU(Words(), fleet_.noise_key(1, first_)), hn::BitCast(Words(), steps())};
  }

  HWY_INLINE Quaternion attitude() const {
    return {state_.get(Fleet::kQuaternion), state_.get3(Fleet::kQuaternion + 1)};
  }

  HWY_INLINE V3 disturbance() const {
    return scaled(all(p_.gravity), state_.get3(Fleet::kWind) + state_.get3(Fleet::kGust));
  }

  HWY_INLINE int longest_delay() const {
    return static_cast<int>(hn::GetLane(hn::MaxOfLanes(Floats(), state_.get(Fleet::kDelay))));
  }

  HWY_INLINE V delayed_command(int rotor, int oldest_age) const {
    V action = state_.get(actions(0) + rotor);
    for (int age = 1; age <= oldest_age; ++age) {
      action = hn::IfThenElse(state_.get(Fleet::kDelay) == all(static_cast<float>(age)),
                              state_.get(actions(age) + rotor), action);
    }
    return hn::MulAdd(action, all(0.5F), all(0.5F));
  }

  // f = c0 + c1 r + c2 r²;  M = d × (0, 0, f) + (0, 0, s k f)
  HWY_INLINE void add_rotor(int index, V speed, Load& load) const {
    const Airframe& airframe = p_.airframe;
    const Rotor& rotor = airframe.rotors[index];
    const V3 c = all(airframe.thrust_curve);
    const V thrust =
        state_.get(thrust_scales() + index) * hn::MulAdd(hn::MulAdd(c.z, speed, c.y), speed, c.x);
    const V3 arm = all({rotor.position[1], -rotor.position[0], rotor.spin * airframe.torque_ratio});
    load = {load.thrust + thrust, mul_add(thrust, arm, load.moment)};
  }

  /// Advances the rotors exactly, and gives their load at the step's start, middle and end.
  HWY_INLINE void spin_rotors(V per_mass, Load& start, Load& middle, Load& end) {
    const int oldest_age = longest_delay();
    start = middle = end = Load{all(0), state_.get3(Fleet::kTorque)};
    for (int r = 0; r < rotors_; ++r) {
      const V command = delayed_command(r, oldest_age);
      const V speed = state_.get(Fleet::kRotorSpeeds + r);
      const V decay = hn::IfThenElse(speed < command, state_.get(Fleet::kHalfStepDecay),
                                     state_.get(Fleet::kHalfStepDecay + 1));
      const V middle_gap = (speed - command) * decay;
      const V end_speed = hn::MulAdd(middle_gap, decay, command);
      add_rotor(r, speed, start);
      add_rotor(r, command + middle_gap, middle);
      add_rotor(r, end_speed, end);
      state_.set(Fleet::kRotorSpeeds + r, end_speed);
    }
    const V per_inertia = all(1) / state_.get(Fleet::kInertiaScale);
    for (Load* load : {&start, &middle, &end}) {
      *load = {load->thrust * per_mass, scaled(per_inertia, load->moment)};
    }
  }

  // v' = R (0, 0, f) / m + outside − drag v / m;  q' = q ⊗ (0, w) / 2;  w' = J⁻¹ (M − w × J w)
  HWY_INLINE Body slope(const Body& body, const Load& load, const V3& outside, V damping) const {
    const V w = body.attitude.w;
    const V3& q = body.attitude.v;
    const V3 half_up{hn::MulAdd(q.x, q.z, w * q.y), hn::MulSub(q.y, q.z, w * q.x),
                     all(0.5F) - hn::MulAdd(q.x, q.x, q.y * q.y)};
    const V3 momentum = times(p_.airframe.inertia, is_diagonal_, body.rate);
    return {
        body.velocity,
        mul_add(load.thrust + load.thrust, half_up, mul_add(damping, body.velocity, outside)),
        times(body.attitude, scaled(all(0.5F), body.rate)),
        times(p_.airframe.inverse_inertia, is_diagonal_, load.moment - cross(body.rate, momentum))};
  }

  /// One step of the classical Runge-Kutta method.
  HWY_INLINE void integrate() {
    const V per_mass = all(1 / p_.airframe.mass) / state_.get(Fleet::kMassScale);
    Load start;
    Load middle;
    Load end;
    spin_rotors(per_mass, start, middle, end);
    const V3 outside = disturbance() - all({0, 0, p_.gravity});
    const V damping = all(-p_.drag) * per_mass;

    const Body body{state_.get3(Fleet::kPosition), state_.get3(Fleet::kVelocity), attitude(),
                    state_.get3(Fleet::kBodyRate)};
    Body sum = slope(body, start, outside, damping);
    Body k = slope(mul_add(all(dt_ / 2), sum, body), middle, outside, damping);
    sum = mul_add(all(2), k, sum);
    k = slope(mul_add(all(dt_ / 2), k, body), middle, outside, damping);
    sum = mul_add(all(2), k, sum);
    k = slope(mul_add(all(dt_), k, body), end, outside, damping);
    const Body next = mul_add(all(dt_ / 6), mul_add(all(1), k, sum), body);

    const Quaternion unit = normalized(next.attitude);
    state_.set(Fleet::kPosition, next.position);
    state_.set(Fleet::kVelocity, next.velocity);
    state_.set(Fleet::kQuaternion, unit.w);
    state_.set(Fleet::kQuaternion + 1, unit.v);
    state_.set(Fleet::kBodyRate, next.rate);
  }

  // size · (sin 2a / 2, sin a, 0), and its derivatives in time
  HWY_INLINE void follow_path() {
    const Direction a = direction(state_.get(Fleet::kPhase));
    const float rate = 2 * std::numbers::pi_v<float> / p_.lap_seconds;
    const V size = state_.get(Fleet::kPathSize);
    const V y = size * a.sin;
    const V x = y * a.cos;
    const V cos_twice = hn::MulSub(a.cos, a.cos, a.sin * a.sin);
    state_.set(Fleet::kReferencePosition, V3{x, y, all(0)});
    state_.set(Fleet::kReferenceVelocity, scaled(size * all(rate), {cos_twice, a.cos, all(0)}));
    state_.set(Fleet::kReferenceAcceleration,
               V3{all(-4 * rate * rate) * x, all(-rate * rate) * y, all(0)});
  }

  /// An Ornstein-Uhlenbeck process, sampled exactly.
  HWY_INLINE void blow_gusts() {
    V3 gust = all({0, 0, 0});
    if (p_.gust > 0) {
      const float kept = std::exp(-dt_ / p_.gust_seconds);
      const float fresh = p_.gust * std::sqrt(1 - kept * kept);
      gust = mul_add(all(fresh), noise().triple(kGustChannels),
                     scaled(all(kept), state_.get3(Fleet::kGust)));
    }
    state_.set(Fleet::kGust, gust);
  }

  HWY_INLINE V3 position_error() const {
    return state_.get3(Fleet::kPosition) - state_.get3(Fleet::kReferencePosition);
  }

  HWY_INLINE V3 velocity_error() const {
    return state_.get3(Fleet::kVelocity) - state_.get3(Fleet::kReferenceVelocity);
  }

  HWY_INLINE void add_if(Mask condition, int field, V value) {
    state_.set(field, state_.get(field) + hn::IfThenElseZero(condition, value));
  }

  /// Writes the reward and adds to the metrics. Returns which lanes have not crashed.
  HWY_INLINE Mask score(const EnvOutput& output) {
    const V3 error = position_error();
    const V3 rate = state_.get3(Fleet::kBodyRate);
    V squared_change = all(0);
    for (int slot = actions(0); slot < actions(1); ++slot) {
      const V change = state_.get(slot) - state_.get(slot + rotors_);
      squared_change = hn::MulAdd(change, change, squared_change);
    }
    const V cost = all(p_.reward.position) * length(error) +
                   all(p_.reward.velocity) * length(velocity_error()) +
                   all(p_.reward.body_rate) * length(rate) +
                   all(p_.reward.yaw) * hn::Abs(attitude().v.z) +
                   all(p_.reward.action_change) * hn::Sqrt(squared_change);
    const V reward = hn::Max(all(p_.reward.alive) - cost, all(0));
    if (lanes_ == kLanes) {
      hn::StoreU(reward, Floats(), &output.reward[first_]);
    } else {
      std::array<float, kLanes> rewards{};
      hn::StoreU(reward, Floats(), rewards.data());
      std::copy_n(rewards.begin(), lanes_, &output.reward[first_]);
    }

    const Mask is_settled = has_reached(p_.settle_steps + 1);
    add_if(is_settled, Fleet::kSquaredErrorSum, dot(error, error));
    add_if(is_settled, Fleet::kSquaredChangeSum, squared_change);
    add_if(is_settled, Fleet::kScoredSteps, all(1));
    return hn::And(is_within(error, p_.max_position_error), is_within(rate, p_.max_body_rate));
  }

  HWY_INLINE bool restart_ended(Mask is_flying, const EnvOutput& output) {
    std::array<float, kLanes> crashed{};
    hn::StoreU(hn::IfThenZeroElse(is_flying, all(1)), Floats(), crashed.data());
    bool any = false;
    for (std::size_t lane = 0; lane < lanes_; ++lane) {
      if (crashed[lane] == 0 && !fleet_.is_out_of_time(first_ + lane)) continue;
      fleet_.restart(first_ + lane, crashed[lane] != 0, output);
      any = true;
    }
    return any;
  }

  static HWY_INLINE void set_rotation(const Slots& seen, const Quaternion& q) {
    constexpr int kFirst = quadrotor_observation::kRotation;
    const V3 twice = q.v + q.v;
    const V3 w = scaled(q.w, twice);
    const V3 x = scaled(q.v.x, twice);
    const V3 y = scaled(q.v.y, twice);
    const V zz = q.v.z * twice.z;
    seen.set(kFirst, V3{all(1) - y.y - zz, x.y - w.z, x.z + w.y});
    seen.set(kFirst + 3, V3{x.y + w.z, all(1) - x.x - zz, y.z - w.x});
    seen.set(kFirst + 6, V3{x.z - w.y, y.z + w.x, all(1) - x.x - y.y});
  }

  /// Returns the slot after the copied fields.
  HWY_INLINE int copy_fields(int field, int count, const Slots& seen, int slot) const {
    for (int k = 0; k < count; ++k) seen.set(slot + k, state_.get(field + k));
    return slot + count;
  }

  HWY_INLINE void see_everything(const Slots& seen) const {
    namespace layout = quadrotor_observation;
    seen.set(layout::kPositionError, position_error());
    seen.set(layout::kVelocityError, velocity_error());
    seen.set(layout::kReferenceAcceleration, state_.get3(Fleet::kReferenceAcceleration));
    set_rotation(seen, attitude());
    seen.set(layout::kBodyRate, state_.get3(Fleet::kBodyRate));
    int slot = copy_fields(actions(0), p_.action_history * rotors_, seen, layout::kActions);
    slot = copy_fields(Fleet::kRotorSpeeds, rotors_, seen, slot);
    seen.set(slot, disturbance());
    seen.set(slot + 3,
             scaled(all(1) / state_.get(Fleet::kInertiaScale),
                    times(p_.airframe.inverse_inertia, is_diagonal_, state_.get3(Fleet::kTorque))));
    slot = copy_fields(Fleet::kMassScale, 4, seen, slot + 6);
    copy_fields(thrust_scales(), rotors_, seen, slot);
  }

  static HWY_INLINE void blur(const Slots& seen, int slot, float sigma, const V3& noise) {
    seen.set(slot, mul_add(all(sigma), noise, seen.get3(slot)));
  }

  HWY_INLINE void add_sensor_noise(const Slots& seen) const {
    namespace layout = quadrotor_observation;
    const Noise source = noise();
    const std::array<V, 10> n = source.draw<5>(kSensorChannels);
    blur(seen, layout::kPositionError, p_.position_noise, {n[0], n[1], n[2]});
    blur(seen, layout::kVelocityError, p_.velocity_noise, {n[3], n[4], n[5]});
    blur(seen, layout::kBodyRate, p_.body_rate_noise, {n[6], n[7], n[8]});
    if (p_.attitude_noise > 0) {
      const Quaternion turn = times(attitude(), source.triple(kAttitudeChannels));
      set_rotation(seen, normalized(mul_add(all(p_.attitude_noise / 2), turn, attitude())));
    }
  }

  HWY_INLINE void observe(const EnvOutput& output) const {
    constexpr std::size_t kMostSlots =
        quadrotor_observation::kActions + (kMaxActionHistory + 2) * kMaxRotors + 10;
    alignas(64) std::array<float, kMostSlots * kLanes> scratch;
    const Slots seen{scratch.data(), kLanes};
    see_everything(seen);
    write_rows(seen, p_.privileged_size(), lanes_,
               &output.privileged[first_ * p_.privileged_size()]);
    add_sensor_noise(seen);
    write_rows(seen, p_.observation_size(), lanes_,
               &output.observation[first_ * p_.observation_size()]);
  }

  Fleet& fleet_;
  const QuadrotorParameters& p_;
  Slots state_;
  std::size_t first_;
  std::size_t lanes_;  // those that hold a real vehicle
  int rotors_;
  bool is_diagonal_;
  float dt_;
};

}  // namespace
}  // namespace quadrotor

HWY_NOINLINE void launch_vectors(Fleet& fleet, std::size_t first, std::size_t last,
                                 const EnvOutput& output) {
  for (; first < last; first += quadrotor::kLanes) quadrotor::Flight(fleet, first).launch(output);
}

void fly_vectors(Fleet& fleet, std::size_t first, std::size_t last, const float* actions,
                 const EnvOutput& output) {
  // A pass of its own, so that the step does not wait for these stores.
  for (std::size_t i = first; i < last; i += quadrotor::kLanes) {
    quadrotor::Flight(fleet, i).record(actions);
  }
  for (std::size_t i = first; i < last; i += quadrotor::kLanes) {
    if (quadrotor::Flight(fleet, i).step(output)) launch_vectors(fleet, i, i + 1, output);
  }
}

}  // namespace alula::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace alula {

HWY_EXPORT(launch_vectors);
HWY_EXPORT(fly_vectors);

void launch(Fleet& fleet, std::size_t first, std::size_t last, const EnvOutput& output) {
  HWY_DYNAMIC_DISPATCH(launch_vectors)(fleet, first, last, output);
}

void fly(Fleet& fleet, std::size_t first, std::size_t last, const float* actions,
         const EnvOutput& output) {
  HWY_DYNAMIC_DISPATCH(fly_vectors)(fleet, first, last, actions, output);
}

}  // namespace alula
#endif
