#pragma once

#include "algorithms/acting.h"
#include "experience/minibatches.h"

namespace alula {

/// Runs one network for PPO: step by step through a rollout, and then over minibatches of it.
class RolloutRunner {
 public:
  RolloutRunner(const Learner& learner, const Network& network, const InputEncoder& encoder,
                const Minibatches& minibatches, int agents, Resources& resources)
      : stepper(network, encoder, rows_of(learner.problem.envs, agents), resources),
        learner_(learner),
        network_(network),
        encoder_(encoder),
        minibatches_(minibatches),
        agents_(agents),
        recorded_(rows_of(stepper.memory().rows, learner.settings.n_steps),
                  rows_of(stepper.memory().rows,
                          ceil_div(learner.settings.n_steps, minibatches.chunk_length())),
                  encoder.size(), network.model().memory_size(),
                  resources.memory.charge(Arena::kRollout)),
        gathered_(rows_of(minibatches.max_rows(), agents),
                  rows_of(minibatches.max_chunks(), agents), encoder.size(),
                  network.model().memory_size(), resources.memory.charge(Arena::kBatches)),
        pass_(network.model(), gathered_.memory.rows, minibatches.chunk_length(),
              Workspace::Use::kBackward, resources),
        d_output_(resources.memory.matrix(gathered_.input.rows, network.model().outputs())) {}

  /// Encodes that step's input, and keeps all that is needed to repeat its pass.
  ConstMatrix record(int step, const ObservationBatch& seen) {
    Device& device = learner_.device;
    const int rows = seen.observation.rows;
    const Matrix input = recorded_.input.row_range(step * rows, rows);
    const ConstMatrix encoded = encoder_.encode(seen.observation, seen.previous_action, input);
    if (encoded.data != input.data) device.copy(encoded, input);
    if (!network_.is_recurrent()) return input;
    device.for_each(rows, [from = seen.starts, to = recorded_.starts, first = step * rows](int r) {
      to[first + r] = from[r];
    });
    if (step % minibatches_.chunk_length() == 0) {
      const int chunk = step / minibatches_.chunk_length();
      device.copy(stepper.memory(), recorded_.memory.row_range(chunk * rows, rows));
    }
    return input;
  }

  ConstMatrix forward_step(int step, const ObservationBatch& seen) {
    return stepper.forward(record(step, seen), seen.starts);
  }

  /// For a network without memory: its output at every recorded step.
  void forward_rollout(Matrix output) {
    for (int first = 0; first < output.rows; first += d_output_.rows) {
      const int rows = std::min(d_output_.rows, output.rows - first);
      learner_.device.copy(forward(recorded_.input.row_range(first, rows)),
                           output.row_range(first, rows));
    }
  }

  /// Over the selected minibatch. Also clears d_output.
  ConstMatrix forward_minibatch() {
    {
      const InStage sampling(learner_.stage_listener, Stage::kSampling);
      minibatches_.gather(recorded_, agents_, gathered_);
    }
    learner_.device.fill(d_output(), 0);
    return network_.forward(
        {gathered_.input.top(d_output().rows), minibatches_.chunk_length(), gathered_.starts,
         gathered_.memory.top(minibatches_.chunks() * agents_)},
        pass_);
  }

  Matrix d_output() const { return d_output_.top(minibatches_.rows() * agents_); }

  /// From d_output.
  void backward(std::span<float> gradients) { network_.backward(d_output(), pass_, gradients); }

  /// Between minibatches: the output for inputs that start an episode.
  ConstMatrix forward(ConstMatrix input) { return network_.forward({input}, pass_); }

  void list_state(StateList& state) {
    state.add("acting", stepper);
    recorded_.list_state(state);
  }

  Stepper stepper;

 private:
  const Learner& learner_;
  const Network& network_;
  const InputEncoder& encoder_;
  const Minibatches& minibatches_;
  int agents_;
  RecordedInputs recorded_;
  RecordedInputs gathered_;
  Workspace pass_;
  Matrix d_output_;
};

}  // namespace alula
