// Cuts a product into strips that the register tiles can do from cache.

#include "kernels/product.h"

#include <algorithm>

#include "kernels/elementwise.h"
#include "kernels/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/product.cpp"
#include <hwy/foreach_target.h>

#include "kernels/shuffle-inl.h"
#include "kernels/sparse-inl.h"
#include "kernels/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace alula::kernels::HWY_NAMESPACE {
namespace {

constexpr int kStripCols = kTileVectors * kLanes;
constexpr int kBlockDepth = kStripCols > 16 ? 128 : 256;  // a strip of b stays in L1
constexpr int kBlockRows = 264;                           // a block of a stays in L2
constexpr int kSparseRows = 128;
constexpr int kPanelSize = kBlockDepth * kStripCols;

HWY_ALIGN constexpr float kZeros[kWideVectors * kLanes] = {};

/// Applies p's activation or slope to a result that is still in cache.
void finish(const Product& p) {
  if (p.f == Activation::kNone) return;
  if (p.saved == nullptr) return activate(p.f, p.c, p.c);
  scale_by_slope(p.f, {p.saved, p.c.rows, p.c.cols, p.saved_stride}, p.c);
}

/// Copies the first `cols` columns of b into `panel`, and fills its other columns with zeros.
void pack(Operand b, int cols, Matrix panel) {
  if (b.col_step != 1) {
    if (cols < panel.cols) fill(panel, 0);
    return transpose_matrix({b.data, cols, panel.rows, b.col_step}, panel);
  }
  for (int k = 0; k < panel.rows; ++k) {
    for_each_vector(cols, [from = b.at(k, 0), to = panel.row(k)](std::size_t col, auto lanes)
                              HWY_ATTR { AllLanes::store(lanes.load(from + col), to + col); });
  }
}

/// Fewer columns than a vector has lanes: the tiles write whole vectors to scratch space.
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
    multiply_strip<1>({part.a, part.b, part.depth, sums, sums.data, sums.stride});
    for (int r = 0; r < sums.rows; ++r) copy_row(sums.row(r), part.c.cols, part.c.row(r));
  }
}

/// The columns that the next strip takes, of `remaining`.
int strip_width(const Product& p, int remaining) {
  const bool is_wide = p.c.rows == 1 && p.b.col_step == 1;
  int cols = (is_wide ? kWideVectors : kTileVectors) * kLanes;
  while (cols > remaining && cols > kLanes) cols /= 2;
  return std::min(cols, remaining);
}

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
    multiply_ragged_strip(p);
  } else if (cols == kStripCols) {
    multiply_strip<kTileVectors>(p);
  } else if (cols == kLanes) {
    multiply_strip<1>(p);
  } else if (cols == 2 * kLanes) {
    multiply_strip<2>(p);
  } else if (cols == 4 * kLanes) {
    multiply_tiles<1, 4>(p, 0, 1);
  } else {
    multiply_tiles<1, kWideVectors>(p, 0, 1);
  }
}

/// At most kBlockRows × kBlockDepth of a. ReLU is applied in registers, the others afterwards.
void multiply_block(const Product& p) {
  const bool is_fused = p.f == Activation::kRelu && p.c.cols % kLanes == 0;
  for (int col = 0; col < p.c.cols;) {
    Product strip = p.block(0, p.c.rows, col, strip_width(p, p.c.cols - col));
    if (!is_fused) strip.f = Activation::kNone;
    multiply_one_strip(strip);
    col += strip.c.cols;
  }
  if (!is_fused) finish(p);
}

/// At most kSparseRows × kSparseDepth of a.
void multiply_sparse_block(Product p) {
  HWY_ALIGN float rows[kSparseRows * kSparseDepth];
  if (p.a.col_step != 1) {
    transpose_matrix({p.a.data, p.depth, p.c.rows, p.a.col_step}, {rows, p.c.rows, p.depth});
    p.a = {rows, p.depth, 1};
  }
  std::uint64_t nonzeros[kSparseRows];
  for (int row = 0; row < p.c.rows; ++row) nonzeros[row] = find_nonzeros(p.a.at(row, 0), p.depth);

  HWY_ALIGN float panel[kSparseDepth * kSparseCols];
  for (int col = 0; col < p.c.cols; col += kSparseCols) {
    Product strip = p.block(0, p.c.rows, col, kSparseCols);
    if (strip.b.col_step != 1 || strip.b.row_step != kSparseCols) {
      pack(strip.b, kSparseCols, {panel, p.depth, kSparseCols});
      strip.b = {panel, kSparseCols, 1};
    }
    if (strip.start == nullptr) strip.start = kZeros;
    if (p.f != Activation::kRelu) strip.f = Activation::kNone;
    multiply_sparse_strip(strip, nonzeros);
  }
  if (p.f != Activation::kRelu) finish(p);
}

/// It takes a load for every multiply-add, which only x86's wide vectors keep up with.
bool suits_skipping(const Product& p) {
  return kLanes >= 8 && p.c.cols % kSparseCols == 0 && p.c.rows >= 32 && p.depth >= 32 &&
         (p.a.col_step == 1 || p.a.row_step == 1) && is_mostly_zero(p);
}

/// Cuts `a` into blocks; each after the first of its rows adds to the result so far.
template <class Multiply>
void for_each_block(const Product& p, int max_rows, int max_depth, const Multiply& multiply_one) {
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

/// With very few columns most lanes of a tile would idle, so vectors run along the depth instead.
bool suits_dots(const Product& p) {
  if (2 * p.c.cols >= kLanes || p.depth < kLanes || p.a.col_step != 1) return false;
  return p.b.row_step == 1 || p.c.cols * p.depth <= kPanelSize;
}

}  // namespace

void multiply(const Product& product) {
  if (product.c.empty()) return;
  assert(product.depth > 0);
  if (suits_skipping(product)) {
    return for_each_block(product, kSparseRows, kSparseDepth, multiply_sparse_block);
  }
  if (!suits_dots(product)) return for_each_block(product, kBlockRows, kBlockDepth, multiply_block);
  Product p = product;
  HWY_ALIGN float columns[kPanelSize];
  if (p.b.row_step != 1) {
    transpose_matrix({p.b.data, p.depth, p.c.cols, p.b.row_step}, {columns, p.c.cols, p.depth});
    p.b = {columns, 1, p.depth};
  }
  multiply_by_dots(p);
  finish(p);
}

}  // namespace alula::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace alula::kernels {

HWY_EXPORT(multiply);
HWY_EXPORT(transpose_matrix);

void multiply(const Product& product) { HWY_DYNAMIC_DISPATCH(multiply)(product); }
void transpose(ConstMatrix from, Matrix to) { HWY_DYNAMIC_DISPATCH(transpose_matrix)(from, to); }

}  // namespace alula::kernels
#endif
