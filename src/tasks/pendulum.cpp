#include <numbers>

#include "tasks/built_in.h"
#include "tasks/simulation.h"

namespace alula {
namespace {

enum class Sensor { kBoth, kPosition, kVelocity };

/// The rules of Gymnasium's Pendulum-v1: a rod whose angle is 0 when upright.
template <Sensor kSensor>
class Pendulum {
 public:
  template <class T>
  struct State {
    T theta;
    T theta_dot;
  };

  explicit Pendulum(ParameterTable& table) {
    const double g = table.number("g", 10, {0, 1000}, "Gravity [m/s^2]");
    const double mass = table.number("mass", 1, {1e-3, 1000}, "Mass of the rod [kg]");
    const double length = table.number("length", 1, {1e-3, 1000}, "Length of the rod [m]");
    gravity_gain_ = 3 * g / (2 * length);
    torque_gain_ = static_cast<float>(3 / (mass * length * length));
    time_limit_ = table.integer("episode_steps", 200, kEpisodeSteps, "Steps until the time limit");
  }

  EnvSpec spec() const {
    const std::vector<std::string> all{"cos_theta [1]", "sin_theta [1]", "theta_dot [rad/s]"};
    EnvSpec spec{.name = "pendulum",
                 .action_low = {-kMaxTorque},
                 .action_high = {kMaxTorque},
                 .observation_names = all,
                 .action_names = {"torque [N m]"},
                 .control_rate_hz = 1 / kDt};
    if (kSensor == Sensor::kPosition) {
      spec.name = "pendulum-position";
      spec.observation_names = {all[0], all[1]};
    } else if (kSensor == Sensor::kVelocity) {
      spec.name = "pendulum-velocity";
      spec.observation_names = {all[2]};
    }
    if (kSensor != Sensor::kBoth) spec.privileged_names = all;
    spec.observation_size = static_cast<int>(spec.observation_names.size());
    spec.privileged_size = static_cast<int>(spec.privileged_names.size());
    return spec;
  }

  int time_limit() const { return time_limit_; }

  template <class T>
  void reset(State<T>& state, Random& random) const {
    state.theta = static_cast<T>(kPi * random.uniform(-1, 1));
    state.theta_dot = random.uniform(-1, 1);
  }

  template <class T, class Action>
  StepOf<T> step(State<T>& state, std::span<const Action> action) const {
    auto& [theta, theta_dot] = state;
    const Action torque = math::clamp(action[0], -kMaxTorque, kMaxTorque);
    const T angle = theta - 2 * kPi * math::floor((theta + kPi) * (0.5 / kPi));
    const T cost = angle * angle + 0.1 * theta_dot * theta_dot + 0.001 * torque * torque;
    theta_dot += (gravity_gain_ * math::sin(theta) + torque_gain_ * torque) * kDt;
    theta_dot = math::clamp(theta_dot, -kMaxSpeed, kMaxSpeed);
    theta += theta_dot * kDt;
    return {.reward = -cost};
  }

  template <class T, class Seen>
  void observe(const State<T>& state, std::span<Seen> seen) const {
    sense(kSensor, state, seen);
  }

  template <class T, class Seen>
  void observe_privileged(const State<T>& state, std::span<Seen> seen) const
      requires(kSensor != Sensor::kBoth) {
    sense(Sensor::kBoth, state, seen);
  }

  template <class T>
  void list_state(State<T>& state, StateList& listed) const {
    listed.add("theta", state.theta);
    listed.add("theta_dot", state.theta_dot);
  }

 private:
  static constexpr double kPi = std::numbers::pi;
  static constexpr double kDt = 0.05;
  static constexpr double kMaxSpeed = 8;
  static constexpr float kMaxTorque = 2;

  template <class T, class Seen>
  static void sense(Sensor sensor, const State<T>& state, std::span<Seen> seen) {
    if (sensor != Sensor::kPosition) seen.back() = static_cast<Seen>(state.theta_dot);
    if (sensor == Sensor::kVelocity) return;
    seen[0] = static_cast<Seen>(math::cos(state.theta));
    seen[1] = static_cast<Seen>(math::sin(state.theta));
  }

  double gravity_gain_ = 0;
  float torque_gain_ = 0;
  int time_limit_ = 0;
};

/// The same in Gymnasium's precision, for all algorithms that need no derivative.
template <Sensor kSensor>
class PrecisePendulum {
 public:
  explicit PrecisePendulum(ParameterTable& table) : rules_(table) {}

  EnvSpec spec() const { return rules_.spec(); }
  int time_limit() const { return rules_.time_limit(); }
  void reset(Random& random) { rules_.reset(state_, random); }
  StepResult step(std::span<const float> action, Random& /*random*/) {
    return {.reward = static_cast<float>(rules_.step(state_, action).reward)};
  }
  void observe(std::span<float> seen) const { rules_.observe(state_, seen); }
  void observe_privileged(std::span<float> seen) const requires(kSensor != Sensor::kBoth) {
    rules_.observe_privileged(state_, seen);
  }
  void list_state(StateList& listed) { rules_.list_state(state_, listed); }

 private:
  Pendulum<kSensor> rules_;
  typename Pendulum<kSensor>::template State<double> state_{};
};

template <Sensor kSensor>
Task pendulum_seeing(const std::string& name, const std::string& summary) {
  return declared_task(name, "sac", summary, build_batch<PrecisePendulum<kSensor>>,
                       {"pendulum", "src/tasks/templates/scene_pendulum.js", {{"theta"}}},
                       [](ParameterTable& table, int count, TaskMode /*mode*/) {
                         return simulate(Pendulum<kSensor>(table), count);
                       });
}

}  // namespace

Task pendulum_task() {
  return pendulum_seeing<Sensor::kBoth>("pendulum", "Swing a pendulum up and hold it there");
}

Task pendulum_position_task() {
  return pendulum_seeing<Sensor::kPosition>("pendulum-position",
                                            "The pendulum, seeing only its angle; needs memory");
}

Task pendulum_velocity_task() {
  return pendulum_seeing<Sensor::kVelocity>("pendulum-velocity",
                                            "The pendulum, seeing only its rate; needs memory");
}

}  // namespace alula
