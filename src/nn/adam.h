#pragma once

#include <array>
#include <span>
#include <string>

#include "core/buffer.h"
#include "nn/layout.h"

namespace alula {

struct AdamOptions {
  std::string subject;  // for error messages
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;
  std::array<double, 3> weight_decay{};  // of input, hidden and output layers
  double max_norm = 0;                   // 0 for no limit
  double max_value = 0;
};

/// Adam with decoupled weight decay and clipping. It owns the gradient buffer.
class Adam {
 public:
  Adam(Layout layout, AdamOptions options);

  std::span<float> gradients() { return gradients_; }

  /// Returns the gradient's norm before clipping. If that or the loss is not finite, it throws
  /// TrainingError and changes nothing.
  double step(std::span<float> parameters, double learning_rate, double loss);

  void list_state(StateList& state);

 private:
  void decay(std::span<float> parameters, double learning_rate) const;

  Layout layout_;
  AdamOptions options_;
  Buffer<float> gradients_;
  Buffer<float> mean_;
  Buffer<float> square_;
  std::array<double, 2> beta_powers_ = {1, 1};
};

}  // namespace alula
