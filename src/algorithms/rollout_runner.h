#pragma once

#include "algorithms/acting.h"
#include "data/minibatches.h"
#include "nn/adam.h"

namespace alula {

/// Runs one network for PPO: step by step through a rollout, and then over minibatches of it.
class RolloutRunner {
 public:
  RolloutRunner(const Network& network, const InputEncoder& encoder, const Rollout& rollout,
                const Minibatches& minibatches, int agents);

  /// Records all that is needed to repeat this pass.
  ConstMatrix forward_step(int step, const View& view);

  /// Over the selected minibatch. Also clears d_output.
  ConstMatrix forward_minibatch();
  Matrix d_output() { return d_output_.top(minibatches_.rows() * inputs_.agents); }
  void backward(Adam& optimizer) { network_.backward(d_output(), pass_, optimizer.gradients()); }

  void list_state(StateList& state);

  Stepper stepper;

 private:
  const Network& network_;
  const Minibatches& minibatches_;
  RecordedInputs recorded_;
  Minibatches::Inputs inputs_;
  Workspace pass_;
  MatrixBuffer d_output_;
};

}  // namespace alula
