#include <algorithm>
#include <array>
#include <cmath>

#include "tasks/built_in.h"

namespace alula {
namespace {

/// A point must reach a goal that it was shown once, after waiting for long enough to forget it.
class Recall {
 public:
  explicit Recall(ParameterTable& table)
      : episode_steps_(table.integer("episode_steps", 40, kEpisodeSteps, "Steps in an episode")),
        wait_steps_(table.integer("wait_steps", 20, {0, episode_steps_ - 1.0},
                                  "Steps at the start in which the point cannot move")),
        step_size_(table.single("step_size", 0.1, {0, 10}, "Largest move per axis and step [m]")),
        success_radius_(table.single("success_radius", 0.15, {0, 10},
                                     "An episode that ends this near is a success [m]")) {}

  static EnvSpec spec() {
    return {.name = "recall",
            .observation_size = 5,
            .privileged_size = 5,
            .action_low = {-1, -1},
            .action_high = {1, 1},
            .observation_names = {"x [m]", "y [m]", "time [episode]", "cue_x [m]", "cue_y [m]"},
            .privileged_names = {"x [m]", "y [m]", "time [episode]", "goal_x [m]", "goal_y [m]"},
            .action_names = {"move_x [1]", "move_y [1]"},
            .metrics = {{"success"}}};
  }

  void reset(Random& random) {
    position_ = {};
    for (float& axis : goal_) axis = random.uniform(-1, 1);
    time_ = 0;
  }

  // The time is observed and nothing follows the last step, so the end is a termination.
  StepResult step(std::span<const float> action, Random& /*random*/) {
    if (time_ >= wait_steps_) {
      position_[0] += step_size_ * std::clamp(action[0], -1.0F, 1.0F);
      position_[1] += step_size_ * std::clamp(action[1], -1.0F, 1.0F);
    }
    ++time_;
    return {.reward = -distance(), .terminated = time_ >= episode_steps_};
  }

  void observe(std::span<float> observation) const {
    observe_privileged(observation);
    if (time_ > 0) observation[3] = observation[4] = 0;
  }

  void observe_privileged(std::span<float> privileged) const {
    privileged[0] = position_[0];
    privileged[1] = position_[1];
    privileged[2] = static_cast<float>(time_) / static_cast<float>(episode_steps_);
    privileged[3] = goal_[0];
    privileged[4] = goal_[1];
  }

  void metrics(std::span<float> figures) const {
    figures[0] = distance() <= success_radius_ ? 1 : 0;
  }

  void list_state(StateList& state) {
    state.add("position", position_);
    state.add("goal", goal_);
    state.add("time", time_);
    state.require_range(0, kEpisodeSteps.high);
  }

 private:
  float distance() const {
    const float dx = position_[0] - goal_[0];
    const float dy = position_[1] - goal_[1];
    return std::sqrt(dx * dx + dy * dy);
  }

  int episode_steps_;
  int wait_steps_;
  float step_size_;
  float success_radius_;

  std::array<float, 2> position_{};
  std::array<float, 2> goal_{};
  std::int32_t time_ = 0;
};

}  // namespace

Task recall_task() {
  return declared_task(
      "recall", "sac", "Reach a goal that was shown once; needs memory", build_batch<Recall>,
      {"recall", "src/tasks/templates/scene_recall.js", {{"position", 0}, {"goal"}}, 10});
}

}  // namespace alula
