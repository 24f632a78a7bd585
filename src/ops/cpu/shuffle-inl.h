// The two operations that cross lanes: transposing, and dot products.

#if defined(ALULA_CPU_SHUFFLE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef ALULA_CPU_SHUFFLE_INL_H
#undef ALULA_CPU_SHUFFLE_INL_H
#else
#define ALULA_CPU_SHUFFLE_INL_H
#endif

#include <algorithm>

#include "ops/cpu/lanes-inl.h"
#include "ops/cpu/product.h"

HWY_BEFORE_NAMESPACE();
namespace alula::HWY_NAMESPACE {

#if HWY_TARGET == HWY_SCALAR

HWY_INLINE void sum_each(const Vec (&vectors)[4], float* sums) {
  for (int i = 0; i < 4; ++i) sums[i] = sum_lanes(vectors[i]);
}

#else

/// Four floats from every fourth row.
template <class Tag>
HWY_INLINE hn::Vec<Tag> load_quads(Tag d, const float* first, std::ptrdiff_t stride) {
  if constexpr (hn::MaxLanes(Tag()) == 4) {
    return hn::LoadU(d, first);
  } else {
    const hn::Half<Tag> half;
    return hn::Combine(d, load_quads(half, first + hn::MaxLanes(half) * stride, stride),
                       load_quads(half, first, stride));
  }
}

/// Four columns, of as many rows as `d` has lanes.
template <class Tag>
HWY_INLINE void transpose_block(Tag d, ConstMatrix from, Matrix to) {
  const auto r0 = load_quads(d, from.row(0), from.stride);
  const auto r1 = load_quads(d, from.row(1), from.stride);
  const auto r2 = load_quads(d, from.row(2), from.stride);
  const auto r3 = load_quads(d, from.row(3), from.stride);
  const auto even_left = hn::InterleaveLower(d, r0, r2);
  const auto odd_left = hn::InterleaveLower(d, r1, r3);
  const auto even_right = hn::InterleaveUpper(d, r0, r2);
  const auto odd_right = hn::InterleaveUpper(d, r1, r3);
  hn::StoreU(hn::InterleaveLower(d, even_left, odd_left), d, to.row(0));
  hn::StoreU(hn::InterleaveUpper(d, even_left, odd_left), d, to.row(1));
  hn::StoreU(hn::InterleaveLower(d, even_right, odd_right), d, to.row(2));
  hn::StoreU(hn::InterleaveUpper(d, even_right, odd_right), d, to.row(3));
}

template <class Tag>
HWY_INLINE void store_sum_of_quads(Tag d, hn::Vec<Tag> v, float* sums) {
  if constexpr (hn::MaxLanes(Tag()) == 4) {
    hn::StoreU(v, d, sums);
  } else {
    const hn::Half<Tag> half;
    store_sum_of_quads(half, hn::Add(hn::LowerHalf(half, v), hn::UpperHalf(half, v)), sums);
  }
}

/// sums[i] = the sum of vectors[i]'s lanes, with the shuffles shared among the four.
HWY_INLINE void sum_each(const Vec (&vectors)[4], float* sums) {
  const auto fold = [](Vec a, Vec b) HWY_ATTR {
    return hn::Add(hn::InterleaveLower(Floats(), a, b), hn::InterleaveUpper(Floats(), a, b));
  };
  store_sum_of_quads(Floats(), fold(fold(vectors[0], vectors[2]), fold(vectors[1], vectors[3])),
                     sums);
}

#endif

HWY_NOINLINE HWY_FLATTEN inline void transpose_matrix(ConstMatrix from, Matrix to) {
  int block_rows = 0;
  const int block_cols = from.cols / 4 * 4;
#if HWY_TARGET != HWY_SCALAR
  if (from.cols == 2 && from.stride == 2 && from.rows % kLanes == 0) {  // a layer with two outputs
    for (int r = 0; r < from.rows; r += kLanes) {
      const Vec first = AllLanes::load(from.row(r));
      const Vec second = AllLanes::load(from.row(r) + kLanes);
      AllLanes::store(hn::ConcatEven(Floats(), second, first), to.row(0) + r);
      AllLanes::store(hn::ConcatOdd(Floats(), second, first), to.row(1) + r);
    }
    return;
  }
  const auto transpose_blocks = [&](auto d) HWY_ATTR {
    constexpr int kRows = static_cast<int>(hn::MaxLanes(decltype(d)()));
    for (int& r = block_rows; r + kRows <= from.rows; r += kRows) {
      for (int c = 0; c < block_cols; c += 4) {
        transpose_block(d, {&from(r, c), kRows, 4, from.stride}, {&to(c, r), 4, kRows, to.stride});
      }
    }
  };
  transpose_blocks(Floats());
  transpose_blocks(hn::FixedTag<float, 4>());
#endif
  for (int r = block_rows; r < from.rows; ++r) {
    for (int c = 0; c < block_cols; ++c) to(c, r) = from(r, c);
  }
  for (int c = block_cols; c < from.cols; ++c) {
    for (int r = 0; r < from.rows; ++r) to(c, r) = from(r, c);
  }
}

/// The dot products of four contiguous lines with a fifth.
HWY_INLINE void four_dots(const float* const (&lines)[4], const float* other, int depth,
                          float* sums) {
  Vec dots[4] = {zeros(), zeros(), zeros(), zeros()};
  for_each_vector(depth, [&](std::size_t k, auto lanes) HWY_ATTR {
    const Vec shared = lanes.load(other + k);
    for (int i = 0; i < 4; ++i) dots[i] = hn::MulAdd(lanes.load(lines[i] + k), shared, dots[i]);
  });
  sum_each(dots, sums);
}

/// c = start + a · b as dot products, for a's rows and b's columns that are contiguous. `start` is
/// not null.
HWY_NOINLINE HWY_FLATTEN inline void multiply_by_dots(const Product p) {
  float sums[4];
  const int block_rows = p.c.rows / 4 * 4;
  const std::ptrdiff_t step = p.a.row_step;
  for (int col = 0; col < p.c.cols; ++col) {
    const float* start = p.start + col;
    float* c = p.c.data + col;
    const float* a = p.a.data;
    const float* b = p.b.at(0, col);
    const auto sweep = [&](auto depth) HWY_ATTR {
      for (int row = 0; row < block_rows; row += 4, a += 4 * step) {
        four_dots({a, a + step, a + 2 * step, a + 3 * step}, b, depth, sums);
        if (p.c.stride == 1 && p.start_stride == 0) {
          const float bias = *start;
          for (int i = 0; i < 4; ++i) c[row + i] = bias + sums[i];
          continue;
        }
        for (int i = 0; i < 4; ++i, c += p.c.stride, start += p.start_stride) *c = *start + sums[i];
      }
    };
    // A loop of so few vectors costs as much as its body, unless it is unrolled.
    if (p.depth == 32) {
      sweep(std::integral_constant<int, 32>());
    } else if (p.depth == 64) {
      sweep(std::integral_constant<int, 64>());
    } else {
      sweep(p.depth);
    }
  }
  // The last rows take four columns at a time instead.
  for (int row = block_rows; row < p.c.rows; ++row) {
    for (int col = 0; col < p.c.cols; col += 4) {
      const auto column = [&](int i) { return p.b.at(0, std::min(col + i, p.c.cols - 1)); };
      four_dots({column(0), column(1), column(2), column(3)}, p.a.at(row, 0), p.depth, sums);
      for (int i = 0; i < 4 && col + i < p.c.cols; ++i) {
        p.c(row, col + i) = p.start[row * p.start_stride + col + i] + sums[i];
      }
    }
  }
}

}  // namespace alula::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
