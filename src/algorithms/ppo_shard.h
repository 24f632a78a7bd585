#pragma once

#include "algorithms/imitation.h"
#include "algorithms/rollout_runner.h"
#include "algorithms/surrogate.h"

namespace alula {

/// One group of environments for PPO: it fills its rollout, and deals out its part of each
/// minibatch.
struct alignas(kCacheLine) PpoShard {
  PpoShard(int index, const Learner& owner, const Network& critic, Resources& resources);

  void act(int step, const Observations& now, Matrix action);
  void record(int step, const Transition& transition);
  void cut_episodes(int step, const Observations& last);

  /// Finds the advantages, and how well the critic knew them.
  void finish_rollout(Rollout::Fit* fit);

  /// The teacher's returns say nothing about the student's value.
  Minibatches::Sample::Kind unvalued() const {
    return imitation.teacher_drives() ? Minibatches::Sample::kImitation
                                      : Minibatches::Sample::kNone;
  }

  void list_passing_state(StateList& state);

  const Learner& learner;
  ExplorationNoise exploration;
  Draw acting;
  Rollout rollout;
  Minibatches minibatches;
  RolloutRunner actor_run;
  RolloutRunner critic_run;
  Surrogate surrogate;
  Imitation imitation;
  int steps_ahead = 0;  // recorded, but not yet ended

 private:
  bool is_acting_shared() const {
    return learner.critic_model.size() * rollout.envs >= kMultiplyAddsPerShare;
  }

  /// A few rows at each step cost more than all of them at the rollout's end.
  bool are_values_deferred() const {
    return !is_acting_shared() && learner.critic_model.memory_size() == 0;
  }
};

}  // namespace alula
