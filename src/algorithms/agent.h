#pragma once

#include <cstdint>

#include "algorithms/stats.h"
#include "config/settings.h"
#include "core/moments.h"
#include "data/transition.h"
#include "nn/adam.h"
#include "nn/input_encoder.h"
#include "nn/network.h"

namespace alula {

/// The range of counters in a checkpoint: far from both any real run and overflow.
inline constexpr double kLargestCount = 0x1p62;

NetworkShape actor_shape(const Settings& settings, const Problem& problem);
NetworkShape critic_shape(const Settings& settings, const Problem& problem);
AdamOptions critic_adam_options(const Settings& settings);

/// What all algorithms have in common: the actor, the input and reward scaling, and the counters.
class Agent {
 public:
  /// The settings must outlive the agent. `rest_action` is in [-1, 1], or empty.
  Agent(const Settings& run_settings, const Problem& sizes,
        std::span<const float> rest_action = {});

  /// Counts a step and adds it to the running statistics.
  void observe(const Transition& transition);

  /// Let those statistics take effect.
  void refresh_normalizers();
  void refresh_reward_factor();

  /// What the learner multiplies rewards by.
  float reward_factor() const { return reward_factor_; }

  /// The rate that the schedule makes of `initial_rate` at this step, or at an earlier one.
  double scheduled(double initial_rate, std::int64_t steps_ago = 0) const;

  /// Applies the gradient that is in `actor_optimizer`.
  void step_actor(double learning_rate, double loss);

  Random stream(std::string_view purpose, int index = 0) const {
    return Random(settings.seed, purpose, index);
  }

  void list_state(StateList& state);

  const Settings& settings;
  const Problem problem;
  InputEncoder actor_input;
  InputEncoder critic_input;
  Network actor;
  Adam actor_optimizer;
  std::int64_t steps = 0;
  bool wants_new_episodes = true;  // before the next step
  Stats stats;

 private:
  void initialize_output(std::span<const float> rest_action);
  void observe_inputs(const Transition& transition);

  Buffer<double> discounted_return_;
  Moments return_moments_;
  float reward_factor_;
};

}  // namespace alula
