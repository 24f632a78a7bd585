#pragma once

#include <cstdint>
#include <span>

#include "core/matrix.h"
#include "kernels/activation.h"

// An output may be the same array as an input.

namespace alula::kernels {

/// y = f(x)
void activate(Activation f, ConstMatrix x, Matrix y);

/// gradient ⊙= f′. `saved` is f's input if slope_needs_input(f), and otherwise its output.
void scale_by_slope(Activation f, ConstMatrix saved, Matrix gradient);

/// y = e^x, with x clamped to ±87.
void exponential(std::span<const float> x, std::span<float> y);

/// y = Φ(x), the standard normal distribution function.
void normal_probability(std::span<const float> x, std::span<float> y);

/// y = tanh(x) and log_slope = log(1 − y²), which stays finite however large x is.
void squash(std::span<const float> x, std::span<float> y, std::span<float> log_slope);

/// Standard normal numbers. Element i depends on the key and i alone.
void gaussian_noise(std::uint64_t key, std::span<float> noise);

bool all_finite(std::span<const float> values);

}  // namespace alula::kernels
