#pragma once

#include "algorithms/agent.h"
#include "data/replay_sampler.h"

namespace alula {

/// A replay batch with its rows as the networks take them, and the critics' targets.
class Batch : public ReplayBatch {
 public:
  Batch(const Agent& agent, int batch_size);

  /// Call after each sample. Scales the rewards and builds the networks' inputs.
  void encode(const Agent& agent);

  /// Steps of the trained rows, and of the rows that targets come from.
  int steps() const { return trained_rows / size; }
  int next_steps() const { return next_rows() / size; }

  Sequences actor_now() const { return now(actor_input_); }
  Sequences actor_next() const { return next(actor_input_); }
  Sequences critic_now() const { return now(critic_input_); }
  Sequences critic_next() const { return next(critic_input_); }

  Buffer<float> target;

 private:
  Sequences now(ConstMatrix input) const { return {input.top(trained_rows), steps(), starts}; }
  Sequences next(ConstMatrix input) const {
    return {input.row_range(first_next_row, next_rows()), next_steps(), starts};
  }

  MatrixBuffer actor_scratch_;
  MatrixBuffer critic_scratch_;
  ConstMatrix actor_input_;
  ConstMatrix critic_input_;
};

}  // namespace alula
