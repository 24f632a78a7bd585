#pragma once

#include <string>

#include "model/network.h"
#include "model/network_shape.h"
#include "support/guarded_matrix.h"
#include "support/plain_math.h"

namespace alula::test {

/// A network's copy in double precision, evaluated one row at a time. Finite differences of it are
/// good to about 1e-8, far closer than those of floats.
class PlainNetwork {
 public:
  PlainNetwork(const Network& network, NetworkShape shape)
      : parameters(to_doubles(as_row(network.parameters()))),
        shape_(std::move(shape)),
        output_(dense_named(network.model(), "output")) {
    const Model& model = network.model();
    for (std::size_t i = 0; i < shape_.encoder.size(); ++i) {
      encoder_.push_back(dense_named(model, "encoder." + std::to_string(i)));
    }
    for (std::size_t i = 0; i < shape_.gru.size(); ++i) {
      const std::string name = "gru." + std::to_string(i);
      grus_.push_back({find_block(model, name + ".weight_ih"), find_block(model, name + ".bias_ih"),
                       find_block(model, name + ".weight_hh"), find_block(model, name + ".bias_hh"),
                       find_block(model, name + ".initial_state")});
    }
    for (std::size_t i = 0; i < shape_.hidden.size(); ++i) {
      hidden_.push_back(dense_named(model, "hidden." + std::to_string(i)));
    }
  }

  /// `side` and the result are row-major.
  Vector forward(const Sequences& sequences, const Vector& side) const {
    const int count = sequences.input.rows / sequences.steps;
    std::vector<Vector> memory(count);
    for (int s = 0; s < count && !sequences.memory.empty(); ++s) {
      memory[s] = to_doubles(sequences.memory.row_range(s, 1));
    }
    Vector outputs;
    const double* next_side = side.data();
    for (int row = 0; row < sequences.input.rows; ++row, next_side += shape_.side_inputs) {
      if (!sequences.starts.empty() && sequences.starts[row] != 0) memory[row % count].clear();
      Vector x = through(encoder_, to_doubles(sequences.input.row_range(row, 1)));
      x = through_grus(std::move(x), memory[row % count]);
      x = through(hidden_, joined(std::move(x), Vector(next_side, next_side + shape_.side_inputs)));
      outputs = joined(std::move(outputs), linear(output_.weight, output_.bias, x));
    }
    return outputs;
  }

  Vector parameters;

 private:
  struct DenseBlocks {
    Block weight, bias, gain, norm_bias;
  };
  struct GruBlocks {
    Block input_weight, input_bias, hidden_weight, hidden_bias, initial_state;
  };

  static DenseBlocks dense_named(const Model& model, const std::string& name) {
    return {find_block(model, name + ".weight"), find_block(model, name + ".bias"),
            find_block(model, name + ".norm.weight"), find_block(model, name + ".norm.bias")};
  }

  const double* at(Block block) const { return parameters.data() + block.offset; }

  Vector linear(Block weight, Block bias, const Vector& x) const {
    Vector y(at(bias), at(bias) + bias.cols);
    double* sums = y.data();
    const double* next_weight = at(weight);
    for (const double input : x) {
      for (int c = 0; c < bias.cols; ++c) sums[c] += input * *next_weight++;
    }
    return y;
  }

  Vector through(const std::vector<DenseBlocks>& layers, Vector x) const {
    for (const DenseBlocks& layer : layers) {
      x = linear(layer.weight, layer.bias, x);
      if (shape_.layer_norm) x = plain_layer_norm(x, at(layer.gain), at(layer.norm_bias));
      x = plain_activation(shape_.activation, std::move(x));
    }
    return x;
  }

  /// An empty memory marks a start.
  Vector through_grus(Vector x, Vector& memory) const {
    Vector next_memory;
    for (const GruBlocks& gru : grus_) {
      const double* first = memory.empty() ? at(gru.initial_state) : &memory[next_memory.size()];
      const Vector state(first, first + gru.initial_state.cols);
      x = plain_gru_step(linear(gru.input_weight, gru.input_bias, x),
                         linear(gru.hidden_weight, gru.hidden_bias, state), state);
      next_memory = joined(std::move(next_memory), x);
    }
    memory = std::move(next_memory);
    return x;
  }

  NetworkShape shape_;
  std::vector<DenseBlocks> encoder_;
  std::vector<GruBlocks> grus_;
  std::vector<DenseBlocks> hidden_;
  DenseBlocks output_;
};

}  // namespace alula::test
