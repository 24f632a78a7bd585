#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <vector>

namespace alula {

using List = std::vector<double>;

inline List column(const std::vector<float>& rows, std::size_t width, std::size_t index) {
  List values;
  for (std::size_t i = index; i < rows.size(); i += width) values.push_back(rows[i]);
  return values;
}

inline double mean_product(const List& a, const List& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0) / static_cast<double>(a.size());
}

/// Kolmogorov and Smirnov's test, at a level of about one in a million.
template <class Cdf>
testing::AssertionResult follows(List values, const Cdf& cdf) {
  std::sort(values.begin(), values.end());
  const auto count = static_cast<double>(values.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (!(std::abs(cdf(values[i]) - static_cast<double>(i) / count) < 2.7 / std::sqrt(count))) {
      return testing::AssertionFailure() << "value " << i << " is " << values[i];
    }
  }
  return testing::AssertionSuccess();
}

inline testing::AssertionResult is_uniform(const List& values, double low, double high) {
  return follows(values, [&](double x) {
    return x < low - 1e-5 || x > high + 1e-5 ? 9 : (x - low) / (high - low);
  });
}

inline testing::AssertionResult is_normal(const List& values, double sigma) {
  return follows(values, [&](double x) { return std::erfc(-x / sigma / std::numbers::sqrt2) / 2; });
}

}  // namespace alula
