#pragma once

#include <span>

#include "core/buffer.h"

namespace alula {

inline constexpr float kHalfLogTwoPi = 0.918938533F;

/// SAC's action distribution: a = tanh(mean + std · noise).
class SquashedGaussian {
 public:
  static constexpr float kMinLogStd = -20;
  static constexpr float kMaxLogStd = 2;

  SquashedGaussian(int max_rows, int action_size);

  /// `output` is the actor's: means, then log stds. It and the noise must last until backward.
  ConstMatrix sample(ConstMatrix output, ConstMatrix noise);

  /// Per row of the last sample.
  std::span<const float> log_probability() const { return log_probability_.first(noise_.rows); }
  ConstMatrix standard_deviation() const { return std_.top(noise_.rows); }

  /// The gradient of Σ weight · (α log π − Q) with respect to `output`, given ∂Q / ∂a.
  void backward(std::span<const float> weight, float alpha, ConstMatrix dq_da,
                Matrix d_output) const;

 private:
  ConstMatrix output_;
  ConstMatrix noise_;
  MatrixBuffer log_std_;
  MatrixBuffer std_;
  MatrixBuffer action_;
  MatrixBuffer log_slope_;
  Buffer<float> log_probability_;
};

}  // namespace alula
