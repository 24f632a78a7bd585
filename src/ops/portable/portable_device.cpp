#include "ops/portable/portable_device.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "alula/random.h"

namespace alula {
namespace {

/// Passes a NaN on.
float clamp(float x, float limit) { return std::min(std::max(x, -limit), limit); }
float sigmoid(float x) { return 1 / (1 + std::exp(-x)); }
float normal_cdf(float x) { return std::erfc(-x / std::numbers::sqrt2_v<float>) / 2; }

float activated(Activation f, float x) {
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

float slope_at(Activation f, float saved) {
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

/// to += factor · from
void add_multiple(float factor, const float* from, int count, float* to) {
  for (int i = 0; i < count; ++i) to[i] += factor * from[i];
}

/// Chris Wellons' "lowbias32" constants.
std::uint32_t scramble(std::uint32_t x) {
  x = (x ^ (x >> 16U)) * 0x7feb352dU;
  x = (x ^ (x >> 15U)) * 0x846ca68bU;
  return x ^ (x >> 16U);
}

float polynomial(float x, std::initializer_list<float> highest_first) {
  float sum = 0;
  for (const float coefficient : highest_first) sum = sum * x + coefficient;
  return sum;
}

/// √2 erf⁻¹(x) for x in (−1, 1), by the polynomials of Giles, "Approximating the erfinv function".
float normal_quantile(float x) {
  const float w = -std::log((1 - x) * (1 + x));
  const float factor =
      w < 5 ? polynomial(w - 2.5F, {2.81022636e-8F, 3.43273939e-7F, -3.5233877e-6F, -4.39150654e-6F,
                                    0.00021858087F, -0.00125372503F, -0.00417768164F, 0.246640727F,
                                    1.50140941F})
            : polynomial(std::sqrt(w) - 3, {-0.000200214257F, 0.000100950558F, 0.00134934322F,
                                            -0.00367342844F, 0.00573950773F, -0.0076224613F,
                                            0.00943887047F, 1.00167406F, 2.83297682F});
  return factor * x * std::numbers::sqrt2_v<float>;
}

}  // namespace

void PortableDevice::dense_forward(ConstMatrix x, ConstMatrix w, const float* bias, Activation f,
                                   Matrix y, Multiplier by) {
  for (int r = 0; r < y.rows; ++r) {
    for (int c = 0; c < y.cols; ++c) y(r, c) = bias != nullptr ? bias[c] : 0;
  }
  add_product(x, w, y, by);
  activate(f, y, y);
}

void PortableDevice::dense_input_gradient(ConstMatrix dy, ConstMatrix w, const Slope& slope,
                                          Matrix dx, Multiplier /*by*/) {
  for (int r = 0; r < dx.rows; ++r) {
    for (int c = 0; c < dx.cols; ++c) {
      float sum = 0;
      for (int k = 0; k < dy.cols; ++k) sum += dy(r, k) * w(c, k);
      dx(r, c) = slope.f == Activation::kNone ? sum : sum * slope_at(slope.f, slope.saved(r, c));
    }
  }
}

void PortableDevice::dense_weight_gradient(ConstMatrix x, ConstMatrix dy, Matrix dw, float* dbias,
                                           Multiplier /*by*/) {
  alula::fill(dw, 0);
  std::fill_n(dbias, dy.cols, 0.0F);
  for (int r = 0; r < dy.rows; ++r) {
    for (int k = 0; k < x.cols; ++k) add_multiple(x(r, k), dy.row(r), dy.cols, dw.row(k));
    add_multiple(1, dy.row(r), dy.cols, dbias);
  }
}

void PortableDevice::add_product(ConstMatrix a, ConstMatrix b, Matrix c, Multiplier /*by*/) {
  for (int r = 0; r < c.rows; ++r) {
    for (int k = 0; k < a.cols; ++k) add_multiple(a(r, k), b.row(k), c.cols, c.row(r));
  }
}

void PortableDevice::transpose(ConstMatrix from, Matrix to) {
  for_each(from.rows, from.cols, [=](int r, int c) { to(c, r) = from(r, c); });
}

void PortableDevice::activate(Activation f, ConstMatrix x, Matrix y) {
  for (int r = 0; r < y.rows; ++r) {
    for (int c = 0; c < y.cols; ++c) y(r, c) = activated(f, x(r, c));
  }
}

void PortableDevice::exponential(std::span<const float> x, std::span<float> y) {
  for (std::size_t i = 0; i < x.size(); ++i) y[i] = std::exp(clamp(x[i], 87));
}

void PortableDevice::normal_probability(std::span<const float> x, std::span<float> y) {
  std::transform(x.begin(), x.end(), y.begin(), normal_cdf);
}

// 1 − tanh² x = 4 e / (1 + e)², with e = exp(−2 |x|)
void PortableDevice::squash(std::span<const float> x, std::span<float> y,
                            std::span<float> log_slope) {
  for (std::size_t i = 0; i < x.size(); ++i) {
    const float exponent = -2 * std::abs(x[i]);
    y[i] = std::tanh(x[i]);
    log_slope[i] = exponent - 2 * std::log((1 + std::exp(exponent)) / 2);
  }
}

void PortableDevice::gaussian_noise(std::uint64_t key, std::span<float> noise) {
  const std::uint64_t hashed = Random(key).bits();
  auto counter = static_cast<std::uint32_t>(hashed);
  for (float& element : noise) {
    const std::uint32_t bits = scramble(scramble(counter++) ^ (hashed >> 32U));
    const std::int32_t level = static_cast<std::int32_t>(bits) >> 8;
    element = normal_quantile((static_cast<float>(level) + 0.5F) * 0x1p-23F);
  }
}

void PortableDevice::gru_gates_forward(Matrix from_input, ConstMatrix from_hidden,
                                       ConstMatrix previous, Matrix next) {
  const int width = next.cols;
  for (int row = 0; row < next.rows; ++row) {
    float* gates = from_input.row(row);
    const float* hidden = from_hidden.row(row);
    for (int c = 0; c < 2 * width; ++c) gates[c] = sigmoid(gates[c] + hidden[c]);
    for (int c = 0; c < width; ++c) {
      float& n = gates[2 * width + c];
      n = std::tanh(n + gates[c] * hidden[2 * width + c]);
      next(row, c) = n + gates[width + c] * (previous(row, c) - n);
    }
  }
}

// dn = dh (1 − z) (1 − n²),  dz = dh (previous − n) z (1 − z),  dr = dn n_h r (1 − r)
void PortableDevice::gru_gates_backward(Matrix from_input, Matrix from_hidden, ConstMatrix previous,
                                        ConstMatrix d_next, Matrix carry) {
  const std::ptrdiff_t width = carry.cols;
  for (int row = 0; row < carry.rows; ++row) {
    for (int c = 0; c < carry.cols; ++c) {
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
    }
  }
}

void PortableDevice::standardize(ConstMatrix x, const float* mean, const float* scale, float limit,
                                 Matrix y) {
  for_each(x.rows, x.cols,
           [=](int r, int c) { y(r, c) = clamp((x(r, c) - mean[c]) * scale[c], limit); });
}

void PortableDevice::standardize_backward(ConstMatrix y, const float* scale, float limit,
                                          Matrix gradient) {
  for_each(y.rows, y.cols, [=](int r, int c) {
    gradient(r, c) = std::abs(y(r, c)) < limit ? gradient(r, c) * scale[c] : 0;
  });
}

void PortableDevice::add_moments(ConstMatrix x, const std::uint8_t* counts, const double* origin,
                                 double* sum, double* square_sum) {
  for (int r = 0; r < x.rows; ++r) {
    for (int c = 0; c < x.cols && counts[r] != 0; ++c) {
      const double offset = x(r, c) - origin[c];
      sum[c] += offset;
      square_sum[c] += offset * offset;
    }
  }
}

void PortableDevice::layer_norm_forward(Matrix x, const float* gain, const float* bias,
                                        float* inverse_std, Matrix y) {
  const auto count = static_cast<float>(x.cols);
  for (int r = 0; r < x.rows; ++r) {
    float sum = 0;
    float square_sum = 0;
    for (int c = 0; c < x.cols; ++c) sum += x(r, c);
    for (int c = 0; c < x.cols; ++c) {
      x(r, c) -= sum / count;
      square_sum += x(r, c) * x(r, c);
    }
    inverse_std[r] = 1 / std::sqrt(square_sum / count + kLayerNormEpsilon);
    for (int c = 0; c < x.cols; ++c) {
      x(r, c) *= inverse_std[r];
      y(r, c) = x(r, c) * gain[c] + bias[c];
    }
  }
}

// With g = dy ⊙ gain:  dx = (g − mean(g) − x̂ mean(g ⊙ x̂)) / σ
void PortableDevice::layer_norm_backward(ConstMatrix standardized, const float* gain,
                                         const float* inverse_std, Matrix gradient, float* dgain,
                                         float* dbias) {
  const auto count = static_cast<float>(gradient.cols);
  for (int c = 0; c < gradient.cols && dgain != nullptr; ++c) {
    dgain[c] = dbias[c] = 0;
    for (int r = 0; r < gradient.rows; ++r) {
      dgain[c] += gradient(r, c) * standardized(r, c);
      dbias[c] += gradient(r, c);
    }
  }
  for (int r = 0; r < gradient.rows; ++r) {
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
  }
}

void PortableDevice::softmax(ConstMatrix x, const float* values, Matrix p, float* log_sum,
                             float* mean) {
  for (int r = 0; r < x.rows; ++r) {
    const float largest = *std::max_element(x.row(r), x.row(r) + x.cols);
    float sum = 0;
    for (int c = 0; c < x.cols; ++c) sum += p(r, c) = std::exp(x(r, c) - largest);
    log_sum[r] = largest + std::log(sum);
    mean[r] = 0;
    for (int c = 0; c < x.cols; ++c) {
      p(r, c) /= sum;
      mean[r] += p(r, c) * values[c];
    }
  }
}

void PortableDevice::sum_of_squares(std::span<const float> values, float* sum) {
  *sum = 0;
  for (const float value : values) *sum += value * value;
}

void PortableDevice::adam(const AdamStep* step, std::span<const float> gradient,
                          std::span<float> mean, std::span<float> square,
                          std::span<float> parameters) {
  for (std::size_t i = 0; i < gradient.size() && step->is_due; ++i) {
    const float g = clamp(gradient[i] * step->gradient_scale, step->gradient_limit);
    mean[i] = step->beta1 * mean[i] + step->one_minus_beta1 * g;
    square[i] = step->beta2 * square[i] + step->one_minus_beta2 * g * g;
    parameters[i] -= step->step_size * mean[i] / (std::sqrt(square[i]) + step->epsilon);
  }
}

void PortableDevice::polyak(float tau, std::span<const float> source, std::span<float> target) {
  for (std::size_t i = 0; i < source.size(); ++i) {
    target[i] = (1 - tau) * target[i] + tau * source[i];
  }
}

}  // namespace alula
