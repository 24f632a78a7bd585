#include <algorithm>
#include <cmath>

#include "tasks/built_in.h"

namespace alula {
namespace {

/// The rules of Gymnasium's MountainCarContinuous-v0, in its precision.
class MountainCar {
 public:
  explicit MountainCar(ParameterTable& table)
      : power_(table.single("power", 0.0015, {0, 1}, "Speed gained in a step at full force")),
        goal_velocity_(
            table.single("goal_velocity", 0, {-0.07, 0.07}, "Least speed that counts at the flag")),
        time_limit_(
            table.integer("episode_steps", 999, kEpisodeSteps, "Steps until the time limit")) {}

  static EnvSpec spec() {
    return {.name = "mountain-car",
            .observation_size = 2,
            .action_low = {-1},
            .action_high = {1},
            .observation_names = {"position [m]", "velocity [m/step]"},
            .action_names = {"force [1]"}};
  }

  int time_limit() const { return time_limit_; }

  void reset(Random& random) {
    position_ = random.uniform(-0.6F, -0.4F);
    velocity_ = 0;
  }

  StepResult step(std::span<const float> action, Random& /*random*/) {
    const float force = std::clamp(action[0], -1.0F, 1.0F);
    const auto slope = static_cast<float>(0.0025 * std::cos(static_cast<double>(3 * position_)));
    velocity_ = std::clamp(velocity_ + (force * power_ - slope), -kMaxSpeed, kMaxSpeed);
    position_ = std::clamp(position_ + velocity_, kLeftWall, kRightWall);
    if (position_ == kLeftWall && velocity_ < 0) velocity_ = 0;
    const bool arrived = position_ >= kFlag && velocity_ >= goal_velocity_;
    return {.reward = (arrived ? 100.0F : 0.0F) - 0.1F * action[0] * action[0],
            .terminated = arrived};
  }

  void observe(std::span<float> observation) const {
    observation[0] = position_;
    observation[1] = velocity_;
  }

  void list_state(StateList& state) {
    state.add("position", position_);
    state.add("velocity", velocity_);
  }

 private:
  static constexpr float kLeftWall = -1.2F;
  static constexpr float kRightWall = 0.6F;
  static constexpr float kFlag = 0.45F;
  static constexpr float kMaxSpeed = 0.07F;

  float power_;
  float goal_velocity_;
  int time_limit_;

  float position_ = 0;
  float velocity_ = 0;
};

}  // namespace

Task mountain_car_task() {
  return declared_task(
      "mountain-car", "sac", "Rock a weak car out of a valley", build_batch<MountainCar>,
      {"mountain-car", "src/tasks/templates/scene_mountain_car.js", {{"position", 0}}, 30});
}

}  // namespace alula
