#pragma once

#include <span>
#include <string>

#include "alula/random.h"
#include "core/buffer.h"
#include "kernels/activation.h"
#include "kernels/multiplier.h"
#include "nn/layout.h"

namespace alula {

/// The activation that made a layer's input. Backward passes fold its derivative into their last
/// product, so each layer receives the gradient from before its own activation.
struct Slope {
  Activation f = Activation::kNone;
  ConstMatrix saved;
};

/// Draws each element within ± 1 / √fan_in, as PyTorch does.
void initialize_uniform(Matrix values, int fan_in, Random& random);

/// y = f(x · W + b), optionally with layer norm before f.
class Dense {
 public:
  struct Options {
    Activation f = Activation::kNone;
    bool layer_norm = false;
    bool is_output = false;
    Multiplier multiplier = Multiplier::kFp32;
  };

  /// What one forward pass leaves for backward.
  struct Pass {
    Pass(const Dense& layer, int max_rows);

    ConstMatrix input;
    MatrixBuffer standardized;  // with layer norm
    Buffer<float> inverse_std;
    MatrixBuffer pre_activation;  // where the slope needs it
    MatrixBuffer output;
  };

  Dense(Layout& layout, const std::string& name, int inputs, int outputs, Options options);

  int outputs() const { return weight_.cols; }
  void initialize(float* parameters, Random& random) const;

  ConstMatrix forward(const float* parameters, ConstMatrix x, Pass& pass) const;

  /// Takes `dz`, the gradient from before f, and overwrites it if there is layer norm. Writes the
  /// parameters' gradients unless `gradients` is null, and into `dx` that of as many inputs as it
  /// has columns, from `first_input` on.
  void backward(const float* parameters, const Pass& pass, Matrix dz, float* gradients, Slope below,
                Matrix dx, int first_input = 0) const;

  Slope slope(const Pass& pass) const;

  /// Moves these rows, given in rising order, to the top of the pass, for a backward pass without
  /// parameter gradients.
  void keep_rows(std::span<const int> rows, Pass& pass) const;

 private:
  Options options_;
  Block weight_;
  Block bias_;
  Block norm_gain_;
  Block norm_bias_;
};

}  // namespace alula
