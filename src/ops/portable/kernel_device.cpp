#include "ops/portable/kernel_device.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "alula/random.h"
#include "core/on_device.h"

namespace alula {
namespace {

/// Passes a NaN on.
ALULA_ON_DEVICE float clamp(float x, float limit) { return std::min(std::max(x, -limit), limit); }
ALULA_ON_DEVICE float sigmoid(float x) { return 1 / (1 + std::exp(-x)); }
ALULA_ON_DEVICE float normal_cdf(float x) {
  return std::erfc(-x / std::numbers::sqrt2_v<float>) / 2;
}

ALULA_ON_DEVICE float activated(Activation f, float x) {
  switch (f) {
    case Activation::kRelu:
      return std::max(x, 0.0F);
    case Activation::kTanh:
      return std::tanh(x);
    case Activation::kFastTanh:
      x = clamp(x, 3);
      return x * (27 + x * x) / (27 + 9 * x * x);
    case Activation::kElu:
      return x > 0 ? x : std::expm1(x);
    case Activation::kGelu:
      return x * normal_cdf(x);
    case Activation::kNone:
      break;
  }
  return x;
}

ALULA_ON_DEVICE float slope_at(Activation f, float saved) {
  const float square = saved * saved;
  switch (f) {
    case Activation::kRelu:
      return saved > 0 ? 1 : 0;
    case Activation::kTanh:
      return 1 - square;
    case Activation::kFastTanh: {
      const float root = square < 9 ? (9 - square) / (9 + 3 * square) : 0;
      return root * root;
    }
    case Activation::kElu:
      return std::min(saved + 1, 1.0F);
    case Activation::kGelu:
      return normal_cdf(saved) + saved * 0.398942280F * std::exp(-square / 2);
    case Activation::kNone:
      break;
  }
  return 1;
}

/// Chris Wellons' "lowbias32" constants.
ALULA_ON_DEVICE std::uint32_t scramble(std::uint32_t x) {
  x = (x ^ (x >> 16U)) * 0x7feb352dU;
  x = (x ^ (x >> 15U)) * 0x846ca68bU;
  return x ^ (x >> 16U);
}

template <class... Floats>
constexpr float polynomial(float x, Floats... highest_first) {
  float sum = 0;
  ((sum = sum * x + highest_first), ...);
  return sum;
}

/// √2 erf⁻¹(x) for x in (−1, 1), by the polynomials of Giles, "Approximating the erfinv function".
ALULA_ON_DEVICE float normal_quantile(float x) {
  const float w = -std::log((1 - x) * (1 + x));
  const float factor = w < 5 ? polynomial(w - 2.5F, 2.81022636e-8F, 3.43273939e-7F, -3.5233877e-6F,
                                          -4.39150654e-6F, 0.00021858087F, -0.00125372503F,
                                          -0.00417768164F, 0.246640727F, 1.50140941F)
                             : polynomial(std::sqrt(w) - 3, -0.000200214257F, 0.000100950558F,
                                          0.00134934322F, -0.00367342844F, 0.00573950773F,
                                          -0.0076224613F, 0.00943887047F, 1.00167406F, 2.83297682F);
  return factor * x * std::numbers::sqrt2_v<float>;
}

int count_of(std::span<const float> values) { return static_cast<int>(values.size()); }

}  // namespace

void KernelDevice::dense_forward(ConstMatrix x, ConstMatrix w, const float* bias, Activation f,
                                 Matrix y, Multiplier by) {
  multiply({x}, {w}, y, false, for_layer(by, w));
  if (bias == nullptr) return f == Activation::kNone ? void() : activate(f, y, y);
  for_each(y.rows, y.cols, [=](int r, int c) { y(r, c) = activated(f, y(r, c) + bias[c]); });
}

void KernelDevice::dense_input_gradient(ConstMatrix dy, ConstMatrix w, const Slope& slope,
                                        Matrix dx, Multiplier by) {
  multiply({dy}, {w, true}, dx, false, for_layer(by, w));
  if (slope.f == Activation::kNone) return;
  for_each(dx.rows, dx.cols,
           [=](int r, int c) { dx(r, c) *= slope_at(slope.f, slope.saved(r, c)); });
}

void KernelDevice::dense_weight_gradient(ConstMatrix x, ConstMatrix dy, Matrix dw, float* dbias,
                                         Multiplier by) {
  multiply({x, true}, {dy}, dw, false, for_layer(by, dw));
  sum_columns<float>(
      dy.rows, dy.cols, [dy](int r, int c, float& sum) { sum += dy(r, c); },
      [dbias](int c, float sum) { dbias[c] = sum; });
}

void KernelDevice::add_product(ConstMatrix a, ConstMatrix b, Matrix c, Multiplier by) {
  multiply({a}, {b}, c, true, for_layer(by, b));
}

void KernelDevice::transpose(ConstMatrix from, Matrix to) {
  for_each(from.rows, from.cols, [=](int r, int c) { to(c, r) = from(r, c); });
}

void KernelDevice::activate(Activation f, ConstMatrix x, Matrix y) {
  for_each(y.rows, y.cols, [=](int r, int c) { y(r, c) = activated(f, x(r, c)); });
}

void KernelDevice::exponential(std::span<const float> x, std::span<float> y) {
  for_each(count_of(x), [=](int i) { y[i] = std::exp(clamp(x[i], 87)); });
}

void KernelDevice::normal_probability(std::span<const float> x, std::span<float> y) {
  for_each(count_of(x), [=](int i) { y[i] = normal_cdf(x[i]); });
}

// 1 − tanh² x = 4 e / (1 + e)², with e = exp(−2 |x|)
void KernelDevice::squash(std::span<const float> x, std::span<float> y,
                          std::span<float> log_slope) {
  for_each(count_of(x), [=](int i) {
    const float exponent = -2 * std::abs(x[i]);
    y[i] = std::tanh(x[i]);
    log_slope[i] = exponent - 2 * std::log((1 + std::exp(exponent)) / 2);
  });
}

void KernelDevice::gaussian_noise(std::uint64_t key, std::span<float> noise) {
  for_each(count_of(noise), [noise, hashed = Random(key).bits()](int i) {
    const std::uint32_t bits =
        scramble(scramble(static_cast<std::uint32_t>(hashed) + i) ^ (hashed >> 32U));
    const std::int32_t level = static_cast<std::int32_t>(bits) >> 8;
    noise[i] = normal_quantile((static_cast<float>(level) + 0.5F) * 0x1p-23F);
  });
}

void KernelDevice::gru_gates_forward(Matrix from_input, ConstMatrix from_hidden,
                                     ConstMatrix previous, Matrix next) {
  const std::ptrdiff_t width = next.cols;
  for_each(next.rows, next.cols, [=](int row, int c) {
    float* gates = &from_input(row, c);
    const float* hidden = &from_hidden(row, c);
    const float r = gates[0] = sigmoid(gates[0] + hidden[0]);
    const float z = gates[width] = sigmoid(gates[width] + hidden[width]);
    const float n = gates[2 * width] = std::tanh(gates[2 * width] + r * hidden[2 * width]);
    next(row, c) = n + z * (previous(row, c) - n);
  });
}

// dn = dh (1 − z) (1 − n²),  dz = dh (previous − n) z (1 − z),  dr = dn n_h r (1 − r)
void KernelDevice::gru_gates_backward(Matrix from_input, Matrix from_hidden, ConstMatrix previous,
                                      ConstMatrix d_next, Matrix carry) {
  const std::ptrdiff_t width = carry.cols;
  for_each(carry.rows, carry.cols, [=](int row, int c) {
    float* gates = &from_input(row, c);
    float* hidden = &from_hidden(row, c);
    const float r = gates[0];
    const float z = gates[width];
    const float n = gates[2 * width];
    const float dh = d_next(row, c) + carry(row, c);
    const float dn = dh * (1 - z) * (1 - n * n);
    gates[0] = hidden[0] = dn * hidden[2 * width] * r * (1 - r);
    gates[width] = hidden[width] = dh * (previous(row, c) - n) * z * (1 - z);
    gates[2 * width] = dn;
    hidden[2 * width] = dn * r;
    carry(row, c) = dh * z;
  });
}

void KernelDevice::standardize(ConstMatrix x, const float* mean, const float* scale, float limit,
                               Matrix y) {
  for_each(x.rows, x.cols,
           [=](int r, int c) { y(r, c) = clamp((x(r, c) - mean[c]) * scale[c], limit); });
}

void KernelDevice::standardize_backward(ConstMatrix y, const float* scale, float limit,
                                        Matrix gradient) {
  for_each(y.rows, y.cols, [=](int r, int c) {
    gradient(r, c) = std::abs(y(r, c)) < limit ? gradient(r, c) * scale[c] : 0;
  });
}

void KernelDevice::add_moments(ConstMatrix x, const std::uint8_t* counts, const double* origin,
                               double* sum, double* square_sum) {
  sum_columns<std::array<double, 2>>(
      x.rows, x.cols,
      [=](int r, int c, auto& sums) {
        const double offset = counts[r] != 0 ? x(r, c) - origin[c] : 0;
        add_to({offset, offset * offset}, sums);
      },
      [=](int c, const auto& sums) {
        sum[c] += sums[0];
        square_sum[c] += sums[1];
      });
}

void KernelDevice::layer_norm_forward(Matrix x, const float* gain, const float* bias,
                                      float* inverse_std, Matrix y) {
  for_each(x.rows, [=, count = static_cast<float>(x.cols)](int r) {
    float sum = 0;
    float square_sum = 0;
    for (int c = 0; c < x.cols; ++c) sum += x(r, c);
    for (int c = 0; c < x.cols; ++c) {
      x(r, c) -= sum / count;
      square_sum += x(r, c) * x(r, c);
    }
    inverse_std[r] = 1 / std::sqrt(square_sum / count + kLayerNormEpsilon);
  });
  for_each(x.rows, x.cols, [=](int r, int c) {
    x(r, c) *= inverse_std[r];
    y(r, c) = x(r, c) * gain[c] + bias[c];
  });
}

// With g = dy ⊙ gain:  dx = (g − mean(g) − x̂ mean(g ⊙ x̂)) / σ
void KernelDevice::layer_norm_backward(ConstMatrix standardized, const float* gain,
                                       const float* inverse_std, Matrix gradient, float* dgain,
                                       float* dbias) {
  if (dgain != nullptr) {
    sum_columns<std::array<float, 2>>(
        gradient.rows, gradient.cols,
        [=](int r, int c, auto& sums) {
          add_to({gradient(r, c) * standardized(r, c), gradient(r, c)}, sums);
        },
        [=](int c, const auto& sums) {
          dgain[c] = sums[0];
          dbias[c] = sums[1];
        });
  }
  for_each(gradient.rows, [=, count = static_cast<float>(gradient.cols)](int r) {
    float sum = 0;
    float dot = 0;
    for (int c = 0; c < gradient.cols; ++c) {
      gradient(r, c) *= gain[c];
      sum += gradient(r, c);
      dot += gradient(r, c) * standardized(r, c);
    }
    for (int c = 0; c < gradient.cols; ++c) {
      gradient(r, c) = (gradient(r, c) - (sum + standardized(r, c) * dot) / count) * inverse_std[r];
    }
  });
}

void KernelDevice::softmax(ConstMatrix x, const float* values, Matrix p, float* log_sum,
                           float* mean) {
  for_each(x.rows, [=](int r) {
    const float largest = *std::max_element(x.row(r), x.row(r) + x.cols);
    float sum = 0;
    for (int c = 0; c < x.cols; ++c) sum += p(r, c) = std::exp(x(r, c) - largest);
    float expected = 0;
    for (int c = 0; c < x.cols; ++c) expected += (p(r, c) /= sum) * values[c];
    log_sum[r] = largest + std::log(sum);
    mean[r] = expected;
  });
}

void KernelDevice::sum_of_squares(std::span<const float> values, float* to) {
  sum(count_of(values), to, [values](int i, float& total) { total += values[i] * values[i]; });
}

void KernelDevice::adam(const AdamStep* step, std::span<const float> gradient,
                        std::span<float> mean, std::span<float> square,
                        std::span<float> parameters) {
  for_ranges(count_of(gradient), [=](int begin, int end) {
    const AdamStep by = *step;
    for (int i = begin; i < end && by.is_due; ++i) {
      const float g = clamp(gradient[i] * by.gradient_scale, by.gradient_limit);
      const float m = mean[i] = by.beta1 * mean[i] + by.one_minus_beta1 * g;
      const float v = square[i] = by.beta2 * square[i] + by.one_minus_beta2 * g * g;
      parameters[i] -= by.step_size * m / (std::sqrt(v) + by.epsilon);
    }
  });
}

void KernelDevice::polyak(float tau, std::span<const float> source, std::span<float> target) {
  for_each(count_of(source), [=](int i) { target[i] = (1 - tau) * target[i] + tau * source[i]; });
}

}  // namespace alula
