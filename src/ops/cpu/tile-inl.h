// The innermost loop of every wide product: a tile of the result, held in registers.

#if defined(ALULA_CPU_TILE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef ALULA_CPU_TILE_INL_H
#undef ALULA_CPU_TILE_INL_H
#else
#define ALULA_CPU_TILE_INL_H
#endif

#include <bit>
#include <cstdint>

#include "ops/cpu/math-inl.h"
#include "ops/cpu/product.h"

HWY_BEFORE_NAMESPACE();
namespace alula::HWY_NAMESPACE {

// 6 × 4 sums fit in 32 registers beside the operands, and 6 × 2 in 16.
inline constexpr int kTileRows = 6;
inline constexpr int kTileVectors = HWY_ARCH_ARM_A64 || kLanes == 16 ? 4 : 2;
inline constexpr int kWideVectors = 8;  // for a single row, enough sums to hide the latency

/// What a tile repeats. bf16.cpp has another, for lanes that hold two numbers.
struct MulAdd {
  HWY_INLINE static Vec apply(Vec a, Vec b, Vec sum) { return hn::MulAdd(a, b, sum); }
};

// In all that follows b's rows are contiguous, `start` is not null, and f is ReLU or none.

template <int kRows, int kVectors>
HWY_INLINE void start_tile(const Product& p, int row, Vec (&sums)[kRows][kVectors]) {
  const float* start = p.start + row * p.start_stride;
  HWY_UNROLL(8)
  for (int r = 0; r < kRows; ++r, start += p.start_stride) {
    HWY_UNROLL(8)
    for (std::ptrdiff_t v = 0; v < kVectors; ++v) sums[r][v] = AllLanes::load(start + v * kLanes);
  }
}

/// sums += factor · (a row of b)
template <class Step, int kVectors>
HWY_INLINE void add_multiple(float factor, const float* b, Vec (&sums)[kVectors]) {
  const Vec factors = splat(factor);
  HWY_UNROLL(8)
  for (std::ptrdiff_t v = 0; v < kVectors; ++v) {
    sums[v] = Step::apply(factors, AllLanes::load(b + v * kLanes), sums[v]);
  }
}

template <int kRows, int kVectors>
HWY_INLINE void finish_tile(const Product& p, int row, const Vec (&sums)[kRows][kVectors]) {
  const auto store = [&](const auto& finish) HWY_ATTR {
    float* c = p.c.row(row);
    const std::ptrdiff_t stride = p.c.stride;
    HWY_UNROLL(8)
    for (int r = 0; r < kRows; ++r, c += stride) {
      HWY_UNROLL(8)
      for (std::ptrdiff_t v = 0; v < kVectors; ++v) {
        AllLanes::store(finish(sums[r][v], r, v * kLanes), c + v * kLanes);
      }
    }
  };
  if (p.f == Activation::kNone) {
    store([](Vec sum, int, std::ptrdiff_t) HWY_ATTR { return sum; });
  } else if (p.saved == nullptr) {
    store([](Vec sum, int, std::ptrdiff_t) HWY_ATTR { return activation<Activation::kRelu>(sum); });
  } else {
    const std::ptrdiff_t stride = p.saved_stride;
    const float* saved = p.saved + row * stride;
    store([=](Vec sum, int r, std::ptrdiff_t col) HWY_ATTR {
      return through_slope<Activation::kRelu>(sum, AllLanes::load(saved + r * stride + col));
    });
  }
}

/// Bit k says whether any of kRows rows has something but zero in its column k, of at most 64.
template <int kRows = 1>
HWY_INLINE std::uint64_t find_nonzeros(const float* values, int count, std::ptrdiff_t stride = 0) {
  std::uint64_t found = 0;
  for_each_vector(count, [&](std::size_t k, auto lanes) HWY_ATTR {
    Vec any = lanes.load(values + k);
    HWY_UNROLL(8)
    for (int r = 1; r < kRows; ++r) any = hn::Or(any, lanes.load(values + r * stride + k));
    std::uint8_t bytes[8] = {};
    hn::StoreMaskBits(Floats(), hn::Eq(any, zeros()), bytes);
    const unsigned zero_bits = kLanes > 8 ? bytes[0] | (unsigned{bytes[1]} << 8U) : bytes[0];
    found |= std::uint64_t{zero_bits ^ ((1U << kLanes) - 1)} << k;
  });
  return found;
}

/// Whole tiles, which pass over the units that are silent in all their rows.
template <int kVectors>
HWY_NOINLINE HWY_FLATTEN void multiply_live_tiles(const Product& p, int end) {
  std::uint64_t next = find_nonzeros<kTileRows>(p.a.data, p.depth, p.a.row_step);
  for (int row = 0; row < end; row += kTileRows) {
    std::uint64_t live = next;
    const float* a = p.a.at(row, 0);
    if (row + kTileRows < end)
      next = find_nonzeros<kTileRows>(p.a.at(row + kTileRows, 0), p.depth, p.a.row_step);
    Vec sums[kTileRows][kVectors];
    start_tile(p, row, sums);
    for (; live != 0; live &= live - 1) {
      const std::ptrdiff_t k = __builtin_ctzll(live);
      const float* b = p.b.data + k * p.b.row_step;
      HWY_UNROLL(8)
      for (int r = 0; r < kTileRows; ++r) add_multiple<MulAdd>(a[r * p.a.row_step + k], b, sums[r]);
    }
    finish_tile(p, row, sums);
  }
}

inline bool has_silent_units(const Product& p) {
  if (p.a.col_step != 1 || p.depth < 32 || p.depth > 64) return false;
  return 8 * std::popcount(find_nonzeros<kTileRows>(p.a.data, p.depth, p.a.row_step)) < 7 * p.depth;
}

/// kRows × kVectors of c, from `row` on.
template <class Step, int kRows, int kVectors>
HWY_INLINE void multiply_tile(const Product& p, int row) {
  Vec sums[kRows][kVectors];
  start_tile(p, row, sums);
  const float* a = p.a.at(row, 0);
  const float* b = p.b.data;
  int remaining = p.depth;
  do {
    HWY_UNROLL(8)
    for (int r = 0; r < kRows; ++r) add_multiple<Step>(a[r * p.a.row_step], b, sums[r]);
    a += p.a.col_step;
    b += p.b.row_step;
  } while (--remaining > 0);
  finish_tile(p, row, sums);
}

template <class Step, int kRows, int kVectors>
HWY_NOINLINE HWY_FLATTEN void multiply_tiles(const Product& product, int begin, int end) {
  for (int row = begin; row < end; row += kRows) multiply_tile<Step, kRows, kVectors>(product, row);
}

/// A first layer, or the way back from an output: b is so small that it stays in registers.
template <class Step, int kDepth, int kVectors>
HWY_NOINLINE HWY_FLATTEN void multiply_shallow(const Product& product) {
  const Product p = product;  // which the stores cannot change
  Vec b[kDepth][kVectors];
  for (int k = 0; k < kDepth; ++k) {
    for (int v = 0; v < kVectors; ++v) b[k][v] = AllLanes::load(p.b.at(k, 0) + v * kLanes);
  }
  for (int row = 0; row < p.c.rows; ++row) {
    Vec sums[1][kVectors];
    start_tile(p, row, sums);
    HWY_UNROLL(4)
    for (int k = 0; k < kDepth; ++k) {
      const Vec factor = splat(*p.a.at(row, k));
      HWY_UNROLL(4)
      for (int v = 0; v < kVectors; ++v) sums[0][v] = Step::apply(factor, b[k][v], sums[0][v]);
    }
    finish_tile(p, row, sums);
  }
}

/// All rows of a product that is kVectors wide.
template <class Step, int kVectors>
void multiply_strip(const Product& p) {
  if constexpr (kVectors > 1) {
    if (p.depth == 1) return multiply_shallow<Step, 1, kVectors>(p);
    if (p.depth == 2) return multiply_shallow<Step, 2, kVectors>(p);
    if (p.depth == 3) return multiply_shallow<Step, 3, kVectors>(p);
    if (p.depth == 4) return multiply_shallow<Step, 4, kVectors>(p);
  }
  const int rows = p.c.rows;
  // Tiles of one or two rows wait on latency, so end with 4 + 3 or 4 + 4 instead.
  int rest = rows % kTileRows;
  if ((rest == 1 || rest == 2) && rows > kTileRows) rest += kTileRows;
  if (rows > rest) {
    if (std::is_same_v<Step, MulAdd> && kVectors > 1 && has_silent_units(p)) {
      multiply_live_tiles<kVectors>(p, rows - rest);
    } else {
      multiply_tiles<Step, kTileRows, kVectors>(p, 0, rows - rest);
    }
  }
  if (rest > kTileRows) {
    multiply_tiles<Step, 4, kVectors>(p, rows - rest, rows - rest + 4);
    rest -= 4;
  }
  switch (rest) {
    case 5:
      return multiply_tiles<Step, 5, kVectors>(p, rows - rest, rows);
    case 4:
      return multiply_tiles<Step, 4, kVectors>(p, rows - rest, rows);
    case 3:
      return multiply_tiles<Step, 3, kVectors>(p, rows - rest, rows);
    case 2:
      return multiply_tiles<Step, 2, kVectors>(p, rows - rest, rows);
    case 1:
      return multiply_tiles<Step, 1, kVectors>(p, rows - rest, rows);
    default:
      return;
  }
}

}  // namespace alula::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
