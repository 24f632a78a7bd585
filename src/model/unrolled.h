#pragma once

#include <span>

#include "model/network.h"

namespace alula {

/// A network in a closed loop, for one window of steps. Each input depends on the outputs before
/// it, so both passes go one step at a time; only the weights' gradient takes the window at once.
class Unrolled {
 public:
  Unrolled(const Network& network, int sequences, int steps, Resources& resources);

  // The caller fills these in before each step.
  Matrix input(int step) const { return at(inputs_, step); }
  std::span<std::uint8_t> starts(int step) const {
    return starts_.subspan(static_cast<std::size_t>(step) * sequences_, sequences_);
  }

  void forward(int step) const;
  ConstMatrix output(int step) const { return at(layers_.back().pass.output, step); }

  /// The caller fills this in before each step back.
  Matrix d_output(int step) const { return at(layers_.back().dz, step); }

  /// From the last step to the first. Returns the gradient of the step's input, or for the first
  /// step, where the window's gradient ends, nothing.
  Matrix step_back(int step, std::span<float> gradients) const;

  /// Completes the gradients, and keeps the memory for the next window.
  void finish(std::span<float> gradients) const;

  /// What the first `steps` were given. After a restore, make their forward passes again.
  /// A window does not fit in a core's own cache.
  void prefetch(int step, bool with_gradients) const;

  void list_state(StateList& state, int steps);

 private:
  struct Stored {
    Pass pass;
    Matrix dz;
    Matrix transposed_weight;  // unless an activation lies below
    Matrix memory;             // at the window's start
  };

  Matrix at(const Matrix& all, int step) const {
    return all.row_range(step * sequences_, sequences_);
  }
  Matrix inputs_of(std::size_t layer) const {
    return layer == 0 ? inputs_ : layers_[layer - 1].pass.output;
  }
  Pass pass_at(std::size_t layer, int step) const;

  Device& device_;
  const Network& network_;
  int sequences_;
  int steps_;
  Matrix memory_;
  Matrix d_input_;
  Matrix inputs_;
  std::span<std::uint8_t> starts_;
  std::span<Stored> layers_;
};

}  // namespace alula
