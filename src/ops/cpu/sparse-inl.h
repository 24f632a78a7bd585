// After a ReLU most activations, and the gradients that pass it, are exactly zero. Skipping them
// leaves the same sums in the same order, so the result has the same bits as the full product.

#if defined(ALULA_CPU_SPARSE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef ALULA_CPU_SPARSE_INL_H
#undef ALULA_CPU_SPARSE_INL_H
#else
#define ALULA_CPU_SPARSE_INL_H
#endif

#include <bit>
#include <cstdint>

#include "ops/cpu/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace alula::HWY_NAMESPACE {

inline constexpr int kSparseCols = kWideVectors * kLanes;
inline constexpr int kSparseDepth = 64;  // a row's non-zeros are the bits of one word

/// Whether skipping pays, judged from a few of a's contiguous lines.
inline bool is_mostly_zero(const Product& p) {
  constexpr int kLines = 4;
  constexpr int kBreakEvenPercent = 60;
  const bool by_rows = p.a.col_step == 1;
  const Operand a = by_rows ? p.a : p.a.transposed();
  const int lines = by_rows ? p.c.rows : p.depth;
  const int length = std::min(by_rows ? p.depth : p.c.rows, kSparseDepth);
  int nonzeros = 0;
  for (int i = 0; i < kLines; ++i) {
    nonzeros += std::popcount(find_nonzeros(a.at(lines / kLines * i, 0), length));
  }
  return 100 * nonzeros < kBreakEvenPercent * kLines * length;
}

/// A product that is kSparseCols wide, with a's rows contiguous and b packed.
HWY_NOINLINE HWY_FLATTEN inline void multiply_sparse_strip(const Product& p,
                                                           const std::uint64_t* nonzeros) {
  for (int row = 0; row < p.c.rows; ++row) {
    Vec sums[1][kWideVectors];
    start_tile(p, row, sums);
    const float* a = p.a.at(row, 0);
    for (std::uint64_t rest = nonzeros[row]; rest != 0; rest &= rest - 1) {
      const std::ptrdiff_t k = __builtin_ctzll(rest);
      add_multiple<MulAdd>(a[k], p.b.data + k * kSparseCols, sums[0]);
    }
    finish_tile(p, row, sums);
  }
}

}  // namespace alula::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
