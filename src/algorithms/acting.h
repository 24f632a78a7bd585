#pragma once

#include "alula/random.h"
#include "data/transition.h"
#include "nn/input_encoder.h"
#include "nn/network.h"

namespace alula {

/// Runs a network one step at a time on every environment, and keeps its memory between steps.
class Stepper {
 public:
  Stepper(const Network& network, const InputEncoder& encoder, int rows);

  /// Leaves the memory as it is.
  ConstMatrix forward(const View& view);

  /// Keeps the memory that the last forward pass led to.
  void commit() { workspace_.copy_memory(memory_.view()); }

  /// Of the last forward pass.
  ConstMatrix input() const { return input_; }
  ConstMatrix memory() const { return memory_.view(); }

  void list_state(StateList& state) { memory_.add_to(state, "memory"); }

 private:
  const Network& network_;
  const InputEncoder& encoder_;
  Workspace workspace_;
  MatrixBuffer scratch_;
  MatrixBuffer memory_;
  ConstMatrix input_;
};

/// Standard normal noise for each agent's action, correlated from step to step within an episode.
class ExplorationNoise {
 public:
  ExplorationNoise(int rows, int action_size, double correlation, Random random);

  ConstMatrix next(std::span<const std::uint8_t> starts);

  void list_state(StateList& state);

 private:
  float correlation_;
  Random random_;
  MatrixBuffer noise_;
  MatrixBuffer fresh_;
};

}  // namespace alula
