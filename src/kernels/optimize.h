#pragma once

#include <span>

namespace alula::kernels {

float sum_of_squares(std::span<const float> values);

/// One step of Adam, with its bias corrections folded into the constants.
struct AdamStep {
  float beta1;
  float beta2;
  float one_minus_beta1;  // rounded from doubles: 1 − 0.999F is off by 1e-5 of itself
  float one_minus_beta2;
  float step_size;
  float epsilon;
  float gradient_scale;  // applied first
  float gradient_limit;  // then each element is clipped to ± this
};

/// m = β₁ m + (1 − β₁) g,  v = β₂ v + (1 − β₂) g²,  p −= step_size · m / (√v + ε)
void adam(const AdamStep& step, std::span<const float> gradient, std::span<float> mean,
          std::span<float> square, std::span<float> parameters);

/// target = (1 − τ) target + τ source
void polyak(float tau, std::span<const float> source, std::span<float> target);

void scale(float factor, std::span<float> values);

}  // namespace alula::kernels
