#pragma once

#include <array>
#include <span>

#include "alula/random.h"
#include "model/model.h"

namespace alula {

/// The activations and scratch space of one pass through a network of one model.
class Workspace {
 public:
  enum class Use { kForward, kBackward };

  Workspace(const Model& model, int max_sequences, int max_steps, Use use, Resources& resources);

 private:
  friend class Network;

  /// Space for the next gradient; the one before it stays valid.
  Matrix next_gradient(int rows, int cols) { return {gradients_[turn_ ^= 1U], rows, cols}; }

  std::span<Pass> passes_;
  Matrix joined_;
  std::array<float*, 2> gradients_{};
  unsigned turn_ = 0;
};

/// A model and one flat buffer of parameters, which start at zero.
class Network {
 public:
  Network(const Model& model, Resources& resources);

  void initialize(Random random);

  const Model& model() const { return model_; }
  std::span<float> parameters() const { return parameters_; }
  Matrix block(const Block& which) const { return which.in(parameters_.data()); }
  bool is_recurrent() const { return model_.memory_size() > 0; }

  /// The result, and the inputs, must stay as they are until backward.
  ConstMatrix forward(const Sequences& sequences, Workspace& workspace,
                      ConstMatrix side = {}) const;

  /// The memory after the last step of the last forward pass.
  void copy_memory(const Workspace& workspace, Matrix memory) const;

  /// Writes the gradient of every layer. `d_output` may cover only the first steps. Once per pass.
  void backward(Matrix d_output, Workspace& workspace, std::span<float> gradients) const;

  /// The gradient by the side input, for those rows alone. They are
  /// the top of `d_output` and of the result. It takes the place of backward.
  ConstMatrix side_gradient(RowList rows, Matrix d_output, Workspace& workspace) const;

  /// For target networks: a copy, and Polyak averaging.
  void assign(const Network& source);
  void track(const Network& source, double tau);

  void list_state(StateList& state) { model_.list_state(state, "", parameters_.data()); }

 private:
  Device& device_;
  Model model_;
  std::span<float> parameters_;
};

}  // namespace alula
