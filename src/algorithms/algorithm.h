#pragma once

#include "algorithms/agent.h"

namespace alula {

/// What the training loop asks of SAC, TD3 and PPO. Between any two calls the state is complete.
class Algorithm {
 public:
  virtual ~Algorithm() = default;

  /// Writes an exploring action in [-1, 1] for each agent.
  virtual void act(const Situation& situation, Matrix action) = 0;

  /// What came of that action. If the environment fails, this is never called.
  virtual void record(const Transition& transition) = 0;

  /// The running episodes end here, before their time.
  virtual void cut_episodes(const Situation& /*last*/) {}

  /// Updates come one small piece at a time, so that a run can stop between any two.
  virtual bool is_update_due() const = 0;
  virtual void update() = 0;
  virtual bool has_updated() const = 0;

  /// The critic's estimate for one encoded input, in the learner's reward units.
  virtual float value(ConstMatrix critic_input, ConstMatrix action) const = 0;

  virtual void list_state(StateList& state) = 0;
};

}  // namespace alula
