#pragma once

#include "core/matrix.h"
#include "kernels/activation.h"
#include "kernels/multiplier.h"

// The three products of a dense layer, for any sizes. Weights are inputs × outputs. Large products
// are shared among free threads, which never changes a bit of the result.

namespace alula::kernels {

/// The least part of a layer that repays moving its operands and result to another core.
inline constexpr std::size_t kMultiplyAddsPerPart = 1'000'000;

/// y = f(x · w + bias)
void dense_forward(ConstMatrix x, ConstMatrix w, const float* bias, Activation f, Matrix y,
                   Multiplier by = Multiplier::kFp32);

/// dx = (dy · wᵀ) ⊙ f′, for the activation f that made x. `saved` is as in through_slope.
void dense_input_gradient(ConstMatrix dy, ConstMatrix w, Activation f, ConstMatrix saved, Matrix dx,
                          Multiplier by = Multiplier::kFp32);

/// dw = xᵀ · dy, and dbias = the sum of dy's rows.
void dense_weight_gradient(ConstMatrix x, ConstMatrix dy, Matrix dw, float* dbias,
                           Multiplier by = Multiplier::kFp32);

/// c += a · b
void add_product(ConstMatrix a, ConstMatrix b, Matrix c, Multiplier by = Multiplier::kFp32);

}  // namespace alula::kernels
