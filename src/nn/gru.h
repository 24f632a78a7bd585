#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "nn/dense.h"

namespace alula {

/// PyTorch's GRU, with a learned initial state and resets within a sequence.
class Gru {
 public:
  /// What one forward pass leaves for backward. Rows are time-major.
  struct Pass {
    Pass(const Gru& layer, int max_rows, int max_sequences);

    ConstMatrix input;
    int sequences = 0;
    std::span<const std::uint8_t> starts;
    bool starts_everywhere = false;  // at the first step
    MatrixBuffer from_input;
    MatrixBuffer from_hidden;
    MatrixBuffer previous;  // each step's incoming state, after resets
    MatrixBuffer output;
    MatrixBuffer carry;
    MatrixBuffer transposed_weight;

    bool is_start(int row) const {
      return (starts_everywhere && row < sequences) || (!starts.empty() && starts[row] != 0);
    }
  };

  Gru(Layout& layout, const std::string& name, int inputs, int width,
      Multiplier multiplier = Multiplier::kFp32);

  int width() const { return hidden_weight_.rows; }
  void initialize(float* parameters, Random& random) const;

  /// A row marked in `starts` begins from the initial state. The others of the first step begin
  /// from `memory`, or from the initial state too if it is empty.
  ConstMatrix forward(const float* parameters, ConstMatrix x, int sequences,
                      std::span<const std::uint8_t> starts, ConstMatrix memory, Pass& pass) const;

  /// Through the steps that `dy` covers. It uses up the pass. `dx` may be empty.
  void backward(const float* parameters, Pass& pass, ConstMatrix dy, float* gradients, Slope below,
                Matrix dx) const;

 private:
  Block input_weight_;
  Block hidden_weight_;
  Block input_bias_;
  Block hidden_bias_;
  Block initial_state_;
  Multiplier multiplier_;
};

}  // namespace alula
