#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

#include "alula/random.h"
#include "core/matrix.h"

namespace alula::test {

/// An unaligned matrix with signalling NaNs before, after and between its rows. A stray read spoils
/// the result, and a stray write fails the test. The elements start as NaNs too.
class GuardedMatrix {
 public:
  GuardedMatrix(int rows, int cols, int gap = 0)
      : storage_(static_cast<std::size_t>(rows) * (cols + gap) + kMargin + kMargin, guard_),
        view_(storage_.data() + kMargin, rows, cols, cols + gap) {}

  GuardedMatrix(ConstMatrix values, int gap) : GuardedMatrix(values.rows, values.cols, gap) {
    copy(values, view_);
  }

  /// Uniform within ±bound.
  GuardedMatrix(int rows, int cols, int gap, Random& random, float bound = 1)
      : GuardedMatrix(rows, cols, gap) {
    for (int r = 0; r < rows; ++r) {
      std::generate_n(view_.row(r), cols, [&] { return random.uniform(-bound, bound); });
    }
  }

  GuardedMatrix(const GuardedMatrix&) = delete;
  GuardedMatrix& operator=(const GuardedMatrix&) = delete;

  ~GuardedMatrix() {
    bool is_intact = is_guard(storage_.data(), kMargin) && is_guard(view_.row(view_.rows), kMargin);
    for (int r = 0; r < view_.rows; ++r) {
      is_intact = is_intact && is_guard(view_.row(r) + view_.cols, view_.stride - view_.cols);
    }
    EXPECT_TRUE(is_intact) << "a write outside a " << view_.rows << " × " << view_.cols
                           << " matrix";
  }

  operator Matrix() const { return view_; }
  operator ConstMatrix() const { return view_; }
  Matrix view() const { return view_; }
  float* data() const { return view_.data; }
  std::span<float> flat() const { return view_.flat(); }
  float& operator()(int r, int c) const { return view_.data[r * view_.stride + c]; }

 private:
  static constexpr int kMargin = 67;

  /// Each matrix has its own, so that copying one's guards over another's shows too.
  static float next_guard() {
    static std::uint32_t count = 0;
    return std::bit_cast<float>(0x7fa00000U | (++count & 0xfffffU));
  }

  bool is_guard(const float* first, std::ptrdiff_t count) const {
    for (std::ptrdiff_t i = 0; i < count; ++i) {
      if (std::bit_cast<std::uint32_t>(first[i]) != std::bit_cast<std::uint32_t>(guard_)) {
        return false;
      }
    }
    return true;
  }

  float guard_ = next_guard();
  std::vector<float> storage_;
  Matrix view_;
};

/// `expected` is row-major. The tolerance is absolute up to 1 and relative above.
inline testing::AssertionResult is_close(ConstMatrix actual, const std::vector<double>& expected,
                                         double tolerance) {
  if (actual.size() != expected.size()) {
    return testing::AssertionFailure() << actual.size() << " elements, not " << expected.size();
  }
  const double* want = expected.data();
  for (int r = 0; r < actual.rows; ++r) {
    const float* row = actual.row(r);
    for (int c = 0; c < actual.cols; ++c, ++want) {
      const double error = std::fabs(row[c] - *want);
      if (error <= tolerance || error <= tolerance * std::fabs(*want)) continue;
      return testing::AssertionFailure() << "(" << r << ", " << c << ") is " << row[c] << ", not "
                                         << *want << ": off by " << error;
    }
  }
  return testing::AssertionSuccess();
}

inline ConstMatrix as_row(std::span<const float> values) {
  return {values.data(), 1, static_cast<int>(values.size())};
}

inline std::vector<double> to_doubles(ConstMatrix matrix) {
  std::vector<double> values;
  for (int r = 0; r < matrix.rows; ++r) {
    values.insert(values.end(), matrix.row(r), matrix.row(r) + matrix.cols);
  }
  return values;
}

inline bool has_same_bits(ConstMatrix a, ConstMatrix b) {
  if (a.rows != b.rows || a.cols != b.cols) return false;
  for (int r = 0; r < a.rows; ++r) {
    if (std::memcmp(a.row(r), b.row(r), sizeof(float) * a.cols) != 0) return false;
  }
  return true;
}

}  // namespace alula::test
