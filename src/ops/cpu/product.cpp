// Picks the inner loop that suits a product.

#include "ops/cpu/product.h"

#include <algorithm>

#include "ops/cpu/cpu_device.h"
#include "ops/cpu/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/cpu/product.cpp"
#include <hwy/foreach_target.h>

#include "ops/cpu/blocks-inl.h"
#include "ops/cpu/sparse-inl.h"

HWY_BEFORE_NAMESPACE();
namespace alula::HWY_NAMESPACE {
namespace {

constexpr int kSparseRows = 128;

/// At most kSparseRows × kSparseDepth of a.
HWY_NOINLINE void multiply_sparse_block(Product p) {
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

/// With very few columns most lanes of a tile would idle, so vectors run along the depth instead.
bool suits_dots(const Product& p) {
  if (2 * p.c.cols > kLanes || p.depth < kLanes || p.a.col_step != 1) return false;
  return p.b.row_step == 1 || p.c.cols * p.depth <= kPanelSize;
}

HWY_NOINLINE void multiply_narrow(Product p) {
  HWY_ALIGN float columns[kPanelSize];
  if (p.b.row_step != 1) {
    transpose_matrix({p.b.data, p.depth, p.c.cols, p.b.row_step}, {columns, p.c.cols, p.depth});
    p.b = {columns, 1, p.depth};
  }
  if (p.start == nullptr) p.start = kZeros;
  multiply_by_dots(p);
  finish(p);
}

/// Lines of a that lie far apart fall into few of the cache's sets, and many strips read them.
bool suits_copying(const Product& p) {
  return p.c.cols >= 256 && p.c.rows >= 32 && (p.a.row_step >= 512 || p.a.col_step >= 256);
}

HWY_NOINLINE void multiply_copied_block(Product p) {
  constexpr int kStride = kBlockDepth + 16;
  HWY_ALIGN float rows[kBlockRows * kStride];
  const Matrix a(rows, p.c.rows, p.depth, kStride);
  if (p.a.col_step == 1) {
    copy({p.a.data, a.rows, a.cols, p.a.row_step}, a);
  } else {
    transpose_matrix({p.a.data, a.cols, a.rows, p.a.col_step}, a);
  }
  p.a = {rows, kStride, 1};
  multiply_block<MulAdd>(p);
}

/// As many columns as fill kVectors at a time, since each sum waits for the one before it.
template <int kVectors>
HWY_INLINE void sum_columns_from(int& col, ConstMatrix x, float* to) {
  for (; col + kVectors * kLanes <= x.cols; col += kVectors * kLanes) {
    Vec sums[kVectors];
    for (Vec& sum : sums) sum = zeros();
    for (int row = 0; row < x.rows; ++row) {
      HWY_UNROLL(8)
      for (int v = 0; v < kVectors; ++v) sums[v] += AllLanes::load(&x(row, col + v * kLanes));
    }
    for (int v = 0; v < kVectors; ++v) AllLanes::store(sums[v], to + col + v * kLanes);
  }
}

}  // namespace

HWY_FLATTEN void sum_columns(ConstMatrix x, float* to) {
  int col = 0;
  sum_columns_from<6>(col, x, to);
  sum_columns_from<4>(col, x, to);
  sum_columns_from<2>(col, x, to);
  for_each_vector(x.cols - col, [&](std::size_t i, auto lanes) HWY_ATTR {
    Vec sum = zeros();
    for (int row = 0; row < x.rows; ++row) sum += lanes.load(x.row(row) + col + i);
    lanes.store(sum, to + col + i);
  });
}

void multiply(const Product& product) {
  if (product.c.empty()) return;
  assert(product.depth > 0);
  if (suits_dots(product)) {
    multiply_narrow(product);
  } else if (suits_skipping(product)) {
    for_each_block(product, kSparseRows, kSparseDepth, multiply_sparse_block);
  } else if (suits_copying(product)) {
    for_each_block(product, kBlockRows, kBlockDepth, multiply_copied_block);
  } else {
    for_each_block(product, kBlockRows, kBlockDepth, multiply_block<MulAdd>);
  }
}

}  // namespace alula::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace alula {

HWY_EXPORT(multiply);
HWY_EXPORT(sum_columns);
HWY_EXPORT(transpose_matrix);

void multiply(const Product& product) { HWY_DYNAMIC_DISPATCH(multiply)(product); }

void sum_columns(ConstMatrix x, float* to) { HWY_DYNAMIC_DISPATCH(sum_columns)(x, to); }

void transpose(ConstMatrix from, Matrix to) { HWY_DYNAMIC_DISPATCH(transpose_matrix)(from, to); }

void CpuDevice::transpose(ConstMatrix from, Matrix to) { alula::transpose(from, to); }

}  // namespace alula
#endif
