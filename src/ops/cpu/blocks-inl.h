// Cuts a product into blocks and strips that the register tiles can do from cache.

#if defined(ALULA_CPU_BLOCKS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef ALULA_CPU_BLOCKS_INL_H
#undef ALULA_CPU_BLOCKS_INL_H
#else
#define ALULA_CPU_BLOCKS_INL_H
#endif

#include <algorithm>

#include "ops/cpu/shuffle-inl.h"
#include "ops/cpu/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace alula::HWY_NAMESPACE {

inline constexpr int kStripCols = kTileVectors * kLanes;
inline constexpr int kBlockDepth = kStripCols > 16 ? 128 : 256;  // a strip of b stays in L1
inline constexpr int kBlockRows = 264;                           // a block of a stays in L2
inline constexpr int kPanelSize = kBlockDepth * kStripCols;

HWY_ALIGN inline constexpr float kZeros[kWideVectors * kLanes] = {};

/// Copies the first `cols` columns of b into `panel`, and fills its other columns with zeros.
inline void pack(Operand b, int cols, Matrix panel) {
  if (b.col_step != 1) {
    if (cols < panel.cols) fill(panel, 0);
    return transpose_matrix({b.data, cols, panel.rows, b.col_step}, panel);
  }
  for (int k = 0; k < panel.rows; ++k) {
    __builtin_prefetch(b.at(k, cols), 0, 2);  // the next strip; no hardware follows this stride
    for_each_vector(cols, [from = b.at(k, 0), to = panel.row(k)](std::size_t col, auto lanes)
                              HWY_ATTR { AllLanes::store(lanes.load(from + col), to + col); });
  }
}

/// Fewer columns than a vector has lanes: the tiles write whole vectors to scratch space.
template <class Step>
void multiply_ragged_strip(const Product& p) {
  constexpr int kRowsAtOnce = 8 * kTileRows;
  HWY_ALIGN float scratch[kRowsAtOnce * kLanes];
  const FirstLanes lanes{static_cast<std::size_t>(p.c.cols)};
  for (int row = 0; row < p.c.rows; row += kRowsAtOnce) {
    const Product part = p.block(row, std::min(kRowsAtOnce, p.c.rows - row), 0, p.c.cols);
    const Matrix sums(scratch, part.c.rows, kLanes);
    for (int r = 0; r < sums.rows; ++r) {
      AllLanes::store(lanes.load(part.start + r * part.start_stride), sums.row(r));
    }
    multiply_strip<Step, 1>({part.a, part.b, part.depth, sums, sums.data, sums.stride});
    for (int r = 0; r < sums.rows; ++r) copy_row(sums.row(r), part.c.cols, part.c.row(r));
  }
}

/// The columns that the next strip takes, of `remaining`.
inline int strip_width(const Product& p, int remaining) {
  const bool is_wide = p.c.rows == 1 && p.b.col_step == 1;
  int cols = (is_wide ? kWideVectors : kTileVectors) * kLanes;
  while (cols > remaining && cols > kLanes) cols /= 2;
  return std::min(cols, remaining);
}

template <class Step>
void multiply_one_strip(Product p) {
  constexpr int kCrowdedStride = 128;  // rows this far apart fall into few of the cache's sets
  const int cols = p.c.cols;
  HWY_ALIGN float panel[kPanelSize];
  if (p.b.col_step != 1 || cols < kLanes ||
      (p.b.row_step >= kCrowdedStride && p.c.rows > 4 * kTileRows)) {
    const int width = std::max(cols, kLanes);
    pack(p.b, cols, {panel, p.depth, width});
    p.b = {panel, width, 1};
  }
  if (p.start == nullptr) p.start = kZeros;

  if (cols < kLanes) {
    multiply_ragged_strip<Step>(p);
  } else if (cols == kStripCols) {
    multiply_strip<Step, kTileVectors>(p);
  } else if (cols == kLanes) {
    multiply_strip<Step, 1>(p);
  } else if (cols == 2 * kLanes) {
    multiply_strip<Step, 2>(p);
  } else if (cols == 4 * kLanes) {
    multiply_tiles<Step, 1, 4>(p, 0, 1);
  } else {
    multiply_tiles<Step, 1, kWideVectors>(p, 0, 1);
  }
}

/// At most kBlockRows × kBlockDepth of a. ReLU is applied in registers, the others afterwards.
template <class Step>
void multiply_block(const Product& p) {
  const bool is_fused = p.f == Activation::kRelu && p.c.cols % kLanes == 0;
  for (int col = 0; col < p.c.cols;) {
    Product strip = p.block(0, p.c.rows, col, strip_width(p, p.c.cols - col));
    if (!is_fused) strip.f = Activation::kNone;
    multiply_one_strip<Step>(strip);
    col += strip.c.cols;
  }
  if (!is_fused) finish(p);
}

/// Cuts `a` into blocks; each after the first of its rows adds to the result so far.
template <class Multiply>
void for_each_block(const Product& p, int max_rows, int max_depth, const Multiply& multiply_one) {
  if (p.c.rows <= max_rows && p.depth <= max_depth) return multiply_one(p);
  for (int row = 0; row < p.c.rows; row += max_rows) {
    const Product band = p.block(row, std::min(max_rows, p.c.rows - row), 0, p.c.cols);
    for (int k = 0; k < p.depth; k += max_depth) {
      Product block = band;
      block.a = band.a.from(0, k);
      block.b = band.b.from(k, 0);
      block.depth = std::min(max_depth, p.depth - k);
      if (k > 0) {
        block.start = band.c.data;
        block.start_stride = band.c.stride;
      }
      if (k + block.depth < p.depth) block.f = Activation::kNone;
      multiply_one(block);
    }
  }
}

}  // namespace alula::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
