#include <algorithm>
#include <cmath>
#include <numbers>

#include "tasks/built_in.h"

namespace alula {
namespace {

enum class Sensor { kBoth, kPosition, kVelocity };

/// The rules of Gymnasium's Pendulum-v1, in its precision: a rod whose angle is 0 when upright.
template <Sensor kSensor>
class Pendulum {
 public:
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

  void reset(Random& random) {
    theta_ = kPi * random.uniform(-1, 1);
    theta_dot_ = random.uniform(-1, 1);
    update_sine_and_cosine();
  }

  StepResult step(std::span<const float> action, Random& /*random*/) {
    if (sine_of_ != theta_) update_sine_and_cosine();  // the state was restored from outside
    const float torque = std::clamp(action[0], -kMaxTorque, kMaxTorque);
    const double angle = theta_ - 2 * kPi * std::floor((theta_ + kPi) * (0.5 / kPi));
    const double cost = angle * angle + 0.1 * theta_dot_ * theta_dot_ + 0.001 * torque * torque;
    theta_dot_ += (gravity_gain_ * sine_ + torque_gain_ * torque) * kDt;
    theta_dot_ = std::clamp(theta_dot_, -kMaxSpeed, kMaxSpeed);
    theta_ += theta_dot_ * kDt;
    update_sine_and_cosine();
    return {.reward = static_cast<float>(-cost)};
  }

  void observe(std::span<float> observation) const {
    if (kSensor != Sensor::kVelocity) write_angle(observation);
    if (kSensor != Sensor::kPosition) observation.back() = static_cast<float>(theta_dot_);
  }

  void observe_privileged(std::span<float> privileged) const requires(kSensor != Sensor::kBoth) {
    write_angle(privileged);
    privileged[2] = static_cast<float>(theta_dot_);
  }

  void list_state(StateList& state) {
    state.add("theta", theta_);
    state.add("theta_dot", theta_dot_);
  }

 private:
  static constexpr double kPi = std::numbers::pi;
  static constexpr double kDt = 0.05;
  static constexpr double kMaxSpeed = 8;
  static constexpr float kMaxTorque = 2;

  void update_sine_and_cosine() {
    sine_of_ = theta_;
    sine_ = std::sin(theta_);
    cosine_ = std::cos(theta_);
  }

  void write_angle(std::span<float> observation) const {
    observation[0] = static_cast<float>(cosine_);
    observation[1] = static_cast<float>(sine_);
  }

  double gravity_gain_ = 0;
  float torque_gain_ = 0;
  int time_limit_ = 0;

  double theta_ = 0;
  double theta_dot_ = 0;

  // One step's observation and the next step's dynamics share a sine.
  double sine_of_ = 0;
  double sine_ = 0;
  double cosine_ = 1;
};

Scene scene() { return {"pendulum", "src/tasks/templates/scene_pendulum.js", {{"theta"}}}; }

}  // namespace

Task pendulum_task() {
  return declared_task("pendulum", "sac", "Swing a pendulum up and hold it there",
                       build_batch<Pendulum<Sensor::kBoth>>, scene());
}

Task pendulum_position_task() {
  return declared_task("pendulum-position", "sac",
                       "The pendulum, seeing only its angle; needs memory",
                       build_batch<Pendulum<Sensor::kPosition>>, scene());
}

Task pendulum_velocity_task() {
  return declared_task("pendulum-velocity", "sac",
                       "The pendulum, seeing only its rate; needs memory",
                       build_batch<Pendulum<Sensor::kVelocity>>, scene());
}

}  // namespace alula
