#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "nn/dense.h"
#include "nn/gru.h"

namespace alula {

/// input → encoder → GRUs → (joined by the side input) → hidden → output
struct NetworkShape {
  int inputs = 0;
  std::vector<int> encoder{};
  std::vector<int> gru{};
  int side_inputs = 0;  // a critic's action
  std::vector<int> hidden{};
  int outputs = 0;
  Activation activation = Activation::kRelu;
  bool layer_norm = false;
  int log_std_size = 0;  // PPO's, kept here so that one optimiser serves the whole actor
  Multiplier multiplier = Multiplier::kFp32;

  /// In floating point, so that absurd sizes can be measured and refused.
  double parameter_count() const;

  bool operator==(const NetworkShape&) const = default;
};

/// Rows of input, time-major. A feed-forward batch is many sequences of one step.
struct Sequences {
  ConstMatrix input;
  int steps = 1;
  std::span<const std::uint8_t> starts{};  // per row: reset the GRUs before it
  ConstMatrix memory{};                    // per sequence; if empty, each begins with a reset
};

class Workspace;

/// Shapes and one flat buffer of parameters. A copy is a target network.
class Network {
 public:
  /// All parameters start at zero.
  explicit Network(NetworkShape shape);
  Network(NetworkShape shape, Random random);

  const NetworkShape& shape() const { return shape_; }
  const Layout& layout() const { return layout_; }
  std::span<float> parameters() { return parameters_; }
  std::span<const float> parameters() const { return parameters_; }
  Matrix block(const std::string& name) { return layout_.find(name).in(parameters_.data()); }
  ConstMatrix block(const std::string& name) const {
    return layout_.find(name).in(parameters_.data());
  }

  bool is_recurrent() const { return !grus_.empty(); }
  int memory_size() const;

  /// The result, and the inputs, must stay as they are until backward.
  ConstMatrix forward(const Sequences& sequences, Workspace& workspace,
                      ConstMatrix side = {}) const;

  /// Writes the gradient of every layer. `d_output` may cover only the first steps. Once per pass.
  void backward(Matrix d_output, Workspace& workspace, std::span<float> gradients) const;

  /// ∂output / ∂side of a network with one output, for these rows (in rising order) alone. It takes
  /// the place of backward.
  ConstMatrix side_gradient(std::span<const int> rows, Workspace& workspace) const;

  /// Polyak averaging.
  void track(const Network& source, double tau);

  void list_state(StateList& state) { layout_.list_state(state, "", parameters_.data()); }

 private:
  friend class Workspace;

  Matrix backward_stack(const std::vector<Dense>& layers, const std::vector<Dense::Pass>& passes,
                        Matrix dz, float* gradients, Workspace& workspace) const;

  NetworkShape shape_;
  Layout layout_;
  std::vector<Dense> encoder_;
  std::vector<Gru> grus_;
  int features_ = 0;         // what the encoder and GRUs hand on
  std::vector<Dense> head_;  // the hidden layers and the output
  Buffer<float> parameters_;
};

/// The activations and scratch space of one pass through a network of one shape.
class Workspace {
 public:
  enum class Use { kForward, kBackward };

  Workspace(const Network& network, int max_sequences, int max_steps, Use use);

  /// The GRUs' states after the last step of the last forward pass.
  void copy_memory(Matrix memory) const;

 private:
  friend class Network;

  /// Space for the next gradient; the one before it stays valid.
  Matrix next_gradient(int rows, int cols) {
    return {gradients_.at(turn_ ^= 1U).data(), rows, cols};
  }

  std::vector<Dense::Pass> encoder_;
  std::vector<Gru::Pass> grus_;
  MatrixBuffer joined_;
  std::vector<Dense::Pass> head_;
  std::array<Buffer<float>, 2> gradients_;
  unsigned turn_ = 0;
};

}  // namespace alula
