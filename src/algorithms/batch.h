#pragma once

#include "algorithms/learner.h"
#include "experience/replay_sampler.h"

namespace alula {

/// One shard's part of a replay batch, with its rows as the networks take them, and the critics'
/// targets.
class Batch : public ReplayBatch {
 public:
  Batch(const Learner& learner, int of_shard, int whole_size, Arena& memory)
      : ReplayBatch(learner.problem, whole_size / learner.shards.count,
                    learner.settings.is_recurrent() ? learner.settings.sequence_length : 0, memory),
        shard(of_shard),
        target(memory.array<float>(trained_rows)),
        target_mass(memory.matrix(trained_rows, learner.settings.critic_atoms)),
        steps(has_windows() ? learner.settings.sequence_length : 1),
        next_steps(next_steps_for(learner.settings)),
        actor_scratch_(memory.matrix(rows(), learner.actor_input.size())),
        critic_scratch_(memory.matrix(rows(), learner.critic_input.size())) {}

  static int next_steps_for(const Settings& settings) {
    return settings.is_recurrent() ? settings.sequence_length + 1 : 1;
  }

  /// Call after each sample. Scales the rewards and builds the networks' inputs.
  void encode(const Learner& learner) {
    if (learner.settings.scales_rewards() || learner.settings.reward_scale != 1) {
      learner.device.for_each(trained_rows, [rewards = reward, factor = learner.reward_factor](
                                                int r) { rewards[r] *= *factor; });
    }
    actor_input_ = learner.actor_input.encode(actor_observation, previous_action, actor_scratch_);
    critic_input_ = learner.critic_input.encode(
        learner.problem.shares_observation ? actor_observation : critic_observation,
        previous_action, critic_scratch_);
  }

  Sequences actor_now() const { return now(actor_input_); }
  Sequences actor_next() const { return next(actor_input_); }
  Sequences critic_now() const { return now(critic_input_); }
  Sequences critic_next() const { return next(critic_input_); }

  int shard;
  std::span<float> target;  // with atoms, that of the lowest
  Matrix target_mass;       // on each atom
  int steps;                // of the trained rows
  int next_steps;           // of the rows that targets come from

 private:
  Sequences now(ConstMatrix input) const { return {input.top(trained_rows), steps, starts}; }
  Sequences next(ConstMatrix input) const {
    return {input.row_range(first_next_row, next_rows()), next_steps, starts};
  }

  Matrix actor_scratch_;
  Matrix critic_scratch_;
  ConstMatrix actor_input_;
  ConstMatrix critic_input_;
};

}  // namespace alula
