#pragma once

#include "core/matrix.h"

namespace alula::kernels {

/// y = clamp((x − mean) · scale, ±limit), with a mean and scale per column.
void standardize(ConstMatrix x, const float* mean, const float* scale, float limit, Matrix y);

/// Per column, adds Σ (x − origin) to `sum` and Σ (x − origin)² to `square_sum`.
void add_moments(ConstMatrix x, const double* origin, double* sum, double* square_sum);

inline constexpr float kLayerNormEpsilon = 1e-5F;

/// Standardises each row of x in place, keeping 1 / σ per row, and writes y = x ⊙ gain + bias.
void layer_norm_forward(Matrix x, const float* gain, const float* bias, float* inverse_std,
                        Matrix y);

/// Turns `gradient` from that of y into that of the original x. Also writes dgain and dbias, unless
/// they are null.
void layer_norm_backward(ConstMatrix standardized, const float* gain, const float* inverse_std,
                         Matrix gradient, float* dgain, float* dbias);

}  // namespace alula::kernels
