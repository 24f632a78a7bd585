#pragma once

#include <optional>

#include "model/normalizer.h"

namespace alula {

/// Builds a network's input: the observation, normalised or not, and then any previous action.
class InputEncoder {
 public:
  InputEncoder(int observation_size, bool normalizes, int previous_action_size,
               Resources& resources, int groups = 1)
      : device_(resources.device),
        observation_size_(observation_size),
        previous_action_size_(previous_action_size) {
    if (normalizes) normalizer.emplace(observation_size, resources, groups);
  }

  int size() const { return observation_size_ + previous_action_size_; }
  bool takes_previous_action() const { return previous_action_size_ > 0; }

  /// Returns the top of `scratch`, or the observation itself where there is nothing to do.
  ConstMatrix encode(ConstMatrix observation, ConstMatrix previous_action, Matrix scratch) const {
    if (!normalizer && !takes_previous_action()) return observation;
    const Matrix input = scratch.top(observation.rows);
    const Matrix front = input.col_range(0, observation_size_);
    normalizer ? normalizer->apply(observation, front) : device_.copy(observation, front);
    if (takes_previous_action()) {
      device_.copy(previous_action, input.col_range(observation_size_, previous_action_size_));
    }
    return input;
  }

  /// Turns the gradient of `input`, which `encode` gave, into that of what it was given.
  void backward(ConstMatrix input, Matrix gradient) const {
    if (normalizer) normalizer->backward(input, gradient);
  }

  void list_state(StateList& state) {
    if (normalizer) state.add("normalizer", *normalizer);
  }

  std::optional<Normalizer> normalizer;

 private:
  Device& device_;
  int observation_size_;
  int previous_action_size_;
};

}  // namespace alula
