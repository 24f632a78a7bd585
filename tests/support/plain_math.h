#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <vector>

#include "core/activation.h"

// The definitions in double precision, with no thought for speed.

namespace alula::test {

using Vector = std::vector<double>;

inline constexpr std::array kActivations = {Activation::kRelu, Activation::kTanh,
                                            Activation::kFastTanh, Activation::kElu,
                                            Activation::kGelu};

inline double plain_sigmoid(double x) { return 1 / (1 + std::exp(-x)); }
inline double plain_normal_cdf(double x) { return std::erfc(-x / std::numbers::sqrt2) / 2; }

inline double plain_activation(Activation f, double x) {
  switch (f) {
    case Activation::kRelu:
      return x > 0 ? x : 0;
    case Activation::kTanh:
      return std::tanh(x);
    case Activation::kFastTanh:
      x = std::clamp(x, -3.0, 3.0);
      return x * (27 + x * x) / (27 + 9 * x * x);
    case Activation::kElu:
      return x > 0 ? x : std::expm1(x);
    case Activation::kGelu:
      return x * plain_normal_cdf(x);
    default:
      return x;
  }
}

inline Vector plain_activation(Activation f, Vector values) {
  for (double& value : values) value = plain_activation(f, value);
  return values;
}

/// ∂function() / ∂variable by central differences.
template <class Function>
double derivative(double& variable, const Function& function) {
  const double original = variable;
  const double step = 1e-7 * std::max(1.0, std::fabs(original));
  variable = original + step;
  const double above = function();
  variable = original - step;
  const double below = function();
  variable = original;
  return (above - below) / (2 * step);
}

template <class Function>
Vector gradient(Vector& variables, const Function& function) {
  Vector result;
  for (double& variable : variables) result.push_back(derivative(variable, function));
  return result;
}

inline double plain_slope(Activation f, double x) {
  return derivative(x, [&] { return plain_activation(f, x); });
}

inline double dot(const Vector& a, const Vector& b) {
  double sum = 0;
  for (std::size_t i = 0; i < a.size(); ++i) sum += a[i] * b[i];
  return sum;
}

inline Vector joined(Vector front, const Vector& back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
}

struct Statistics {
  double mean = 0;
  double variance = 0;
};

inline Statistics two_pass_statistics(const Vector& values) {
  const auto count = static_cast<double>(values.size());
  Statistics result;
  for (const double value : values) result.mean += value;
  result.mean /= count;
  for (const double value : values)
    result.variance += (value - result.mean) * (value - result.mean);
  result.variance /= count;
  return result;
}

inline Vector plain_layer_norm(Vector x, const double* gain, const double* bias) {
  const auto [mean, variance] = two_pass_statistics(x);
  for (std::size_t i = 0; i < x.size(); ++i) {
    x[i] = (x[i] - mean) / std::sqrt(variance + 1e-5) * gain[i] + bias[i];
  }
  return x;
}

/// The next state, from the two products with their biases. Each stacks the gates r, z, n.
inline Vector plain_gru_step(const Vector& from_input, const Vector& from_hidden, Vector state) {
  const std::size_t width = state.size();
  for (std::size_t i = 0; i < width; ++i) {
    const double r = plain_sigmoid(from_input[i] + from_hidden[i]);
    const double z = plain_sigmoid(from_input[width + i] + from_hidden[width + i]);
    const double n = std::tanh(from_input[2 * width + i] + r * from_hidden[2 * width + i]);
    state[i] = (1 - z) * n + z * state[i];
  }
  return state;
}

/// Kolmogorov and Smirnov's distance to the standard normal distribution, times √n. A true sample
/// exceeds kKolmogorovLimit once in 100,000 times.
inline double kolmogorov_statistic(Vector sample) {
  std::sort(sample.data(), sample.data() + sample.size());
  const auto count = static_cast<double>(sample.size());
  double distance = 0;
  double below = 0;
  for (const double value : sample) {
    const double expected = plain_normal_cdf(value);
    distance = std::max({distance, expected - below / count, (below + 1) / count - expected});
    below += 1;
  }
  return distance * std::sqrt(count);
}

inline constexpr double kKolmogorovLimit = 2.47;

}  // namespace alula::test
