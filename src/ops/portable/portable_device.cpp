// The product for a scalar FPU with 32 registers and no cache to speak of, as a Cortex-M's. A tile
// of 4 × 4 sums stays in registers, so that 8 loads serve 16 multiply-adds.

#include "ops/portable/portable_device.h"

#include <array>
#include <cmath>

namespace alula {
namespace {

constexpr int kTileCols = 4;

/// Lines of a factor, along which the depth runs.
struct Lines {
  const float* data;
  std::ptrdiff_t apart;
  std::ptrdiff_t step;
};

inline float multiply_add(float a, float b, float sum) {
#ifdef FP_FAST_FMAF
  return std::fma(a, b, sum);
#else
  return a * b + sum;
#endif
}

/// One of a factor's strides is always 1. As a constant it becomes part of each load.
template <int kRows, int kCols, bool kAIsTransposed, bool kBIsTransposed>
void multiply_tile(Lines a, Lines b, int depth, float* c, std::ptrdiff_t stride, bool adds) {
  (kAIsTransposed ? a.apart : a.step) = 1;
  (kBIsTransposed ? b.step : b.apart) = 1;
  std::array<std::array<float, kCols>, kRows> sums;
  const auto for_each_sum = [&](const auto& visit) __attribute__((always_inline)) {
#pragma GCC unroll 16
    for (int i = 0; i < kRows * kCols; ++i) visit(sums[i / kCols][i % kCols], i / kCols, i % kCols);
  };
  if (adds) {
    for_each_sum([&](float& sum, int row, int col) { sum = c[row * stride + col]; });
  } else {
    for_each_sum([](float& sum, int /*row*/, int /*col*/) { sum = 0; });
  }
  for (; depth > 0; --depth, a.data += a.step, b.data += b.step) {
    for_each_sum([&](float& sum, int row, int col) {
      sum = multiply_add(a.data[row * a.apart], b.data[col * b.apart], sum);
    });
  }
  for_each_sum([&](float sum, int row, int col) { c[row * stride + col] = sum; });
}

template <int kRows, bool... kAreTransposed>
__attribute__((flatten, noinline)) void multiply_band(Lines a, Lines b, int depth, Matrix c,
                                                      bool adds) {
  int col = 0;
  for (; col + kTileCols <= c.cols; col += kTileCols, b.data += kTileCols * b.apart) {
    multiply_tile<kRows, kTileCols, kAreTransposed...>(a, b, depth, c.data + col, c.stride, adds);
  }
  for (; col < c.cols; ++col, b.data += b.apart) {
    multiply_tile<kRows, 1, kAreTransposed...>(a, b, depth, c.data + col, c.stride, adds);
  }
}

template <bool... kAreTransposed>
void multiply_lines(Lines a, Lines b, int depth, Matrix c, bool adds) {
  constexpr int kRows = PortableDevice::kTileRows;
  int row = 0;
  for (; row + kRows <= c.rows; row += kRows, a.data += kRows * a.apart) {
    multiply_band<kRows, kAreTransposed...>(a, b, depth, c.row_range(row, kRows), adds);
  }
  for (; row < c.rows; ++row, a.data += a.apart) {
    multiply_band<1, kAreTransposed...>(a, b, depth, c.row_range(row, 1), adds);
  }
}

}  // namespace

void PortableDevice::multiply(Factor a, Factor b, Matrix c, bool adds, Multiplier /*by*/) {
  const auto rows_in = [](ConstMatrix m) { return Lines{m.data, m.stride, 1}; };
  const auto cols_in = [](ConstMatrix m) { return Lines{m.data, 1, m.stride}; };
  if (a.is_transposed) {
    multiply_lines<true, false>(cols_in(a.matrix), cols_in(b.matrix), a.cols(), c, adds);
  } else if (b.is_transposed) {
    multiply_lines<false, true>(rows_in(a.matrix), rows_in(b.matrix), a.cols(), c, adds);
  } else {
    multiply_lines<false, false>(rows_in(a.matrix), cols_in(b.matrix), a.cols(), c, adds);
  }
}

}  // namespace alula
