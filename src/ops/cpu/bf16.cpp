// Two bf16 numbers that follow each other along the depth share the 32 bits of one float. Such
// pairs go through the same blocks and tiles as floats, at half the depth.

#include "ops/cpu/bf16.h"

#include <algorithm>
#include <cstdlib>
#include <string_view>

#include "ops/cpu/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/cpu/bf16.cpp"
#include <hwy/foreach_target.h>

#include "ops/cpu/blocks-inl.h"

HWY_BEFORE_NAMESPACE();
namespace alula::HWY_NAMESPACE {
namespace {

constexpr int kPairs = 64;  // along the depth of a block
constexpr int kPanelCols = 64;

using Words = hn::RebindToUnsigned<Floats>;

HWY_INLINE hn::Vec<Words> upper_halves(hn::Vec<Words> words) {
  return hn::And(words, hn::Set(Words(), 0xFFFF0000U));
}

/// The upper half of each lane becomes the nearest bf16, with ties to even.
HWY_INLINE hn::Vec<Words> rounded(Vec values) {
  const auto bits = hn::BitCast(Words(), values);
  const auto is_odd = hn::And(hn::ShiftRight<16>(bits), hn::Set(Words(), 1));
  return hn::Add(hn::Add(bits, hn::Set(Words(), 0x7FFF)), is_odd);
}

HWY_INLINE Vec pair_of(Vec first, Vec second) {
  return hn::BitCast(Floats(),
                     hn::Or(hn::ShiftRight<16>(rounded(first)), upper_halves(rounded(second))));
}

/// Pairs each even row with the next, or with zeros.
void pair_rows(ConstMatrix from, Matrix to) {
  for (int r = 0; r < from.rows; r += 2) {
    const bool has_second = r + 1 < from.rows;
    for_each_vector(from.cols, [=](std::size_t c, auto lanes) HWY_ATTR {
      const Vec second = has_second ? lanes.load(from.row(r + 1) + c) : zeros();
      lanes.store(pair_of(lanes.load(from.row(r) + c), second), to.row(r / 2) + c);
    });
  }
}

HWY_INLINE Vec pair_neighbours(Vec left, Vec right) {
#if HWY_TARGET == HWY_SCALAR
  return pair_of(left, right);
#else
  return pair_of(hn::ConcatEven(Floats(), right, left), hn::ConcatOdd(Floats(), right, left));
#endif
}

/// Pairs each even column with the next, or with zeros.
void pair_columns(ConstMatrix from, Matrix to) {
  const auto load = [cols = from.cols](const float* row, int c) HWY_ATTR {
    if (c + kLanes <= cols) return AllLanes::load(row + c);
    return c < cols ? FirstLanes{static_cast<std::size_t>(cols - c)}.load(row + c) : zeros();
  };
  for (int r = 0; r < from.rows; ++r) {
    for_each_vector(to.cols, [=](std::size_t pair, auto lanes) HWY_ATTR {
      const auto c = static_cast<int>(2 * pair);
      lanes.store(pair_neighbours(load(from.row(r), c), load(from.row(r), c + kLanes)),
                  to.row(r) + pair);
    });
  }
}

/// The pairs of a matrix of `lines` × `depth`, laid out along the same axis as it is.
Operand paired(Operand matrix, int lines, int depth, float* space) {
  const int pairs = ceil_div(depth, 2);
  if (matrix.col_step == 1) {
    pair_columns({matrix.data, lines, depth, matrix.row_step}, {space, lines, pairs});
    return {space, pairs, 1};
  }
  pair_rows({matrix.data, depth, lines, matrix.col_step}, {space, pairs, lines});
  return {space, 1, lines};
}

/// Floats again, with each pair's second number first: the order in which the hardware adds them.
Operand unpaired(Operand matrix, int lines, int pairs, float* space) {
  HWY_ALIGN float flipped[kPairs * kBlockRows];
  if (matrix.row_step != 1) {
    transpose_matrix({matrix.data, lines, pairs, matrix.row_step}, {flipped, pairs, lines});
    matrix = {flipped, 1, lines};
  }
  // A step of 1 along the depth would let `multiply` take dot products, which add in another order.
  const Matrix to(space, 2 * pairs, lines, std::max(lines, 2));
  for (int k = 0; k < pairs; ++k) {
    for_each_vector(lines, [=](std::size_t i, auto lanes) HWY_ATTR {
      const auto bits = hn::BitCast(Words(), lanes.load(matrix.at(0, k) + i));
      lanes.store(hn::BitCast(Floats(), upper_halves(bits)), to.row(2 * k) + i);
      lanes.store(hn::BitCast(Floats(), hn::ShiftLeft<16>(bits)), to.row(2 * k + 1) + i);
    });
  }
  return {space, 1, to.stride};
}

/// Calls multiply_pairs for each group of the block's columns, with b paired.
template <class Multiply>
void for_each_panel(const Product& p, Operand a, const Multiply& multiply_pairs) {
  HWY_ALIGN float b_pairs[kPairs * kPanelCols];
  for (int col = 0; col < p.c.cols; col += kPanelCols) {
    Product part = p.block(0, p.c.rows, col, std::min(kPanelCols, p.c.cols - col));
    part.a = a;
    part.b = paired(part.b.transposed(), part.c.cols, p.depth, b_pairs).transposed();
    part.depth = ceil_div(p.depth, 2);
    multiply_pairs(part);
  }
}

void emulate_block(const Product& p) {
  HWY_ALIGN float a_pairs[kBlockRows * kPairs];
  HWY_ALIGN float a_values[kBlockRows * 2 * kPairs];
  HWY_ALIGN float b_values[kPanelCols * 2 * kPairs];
  const Operand a =
      unpaired(paired(p.a, p.c.rows, p.depth, a_pairs), p.c.rows, ceil_div(p.depth, 2), a_values);
  for_each_panel(p, a, [&](Product part) HWY_ATTR {
    part.b = unpaired(part.b.transposed(), part.c.cols, part.depth, b_values).transposed();
    part.depth *= 2;
    multiply(part);
  });
}

#if HWY_TARGET == HWY_AVX3

/// In assembly, because the Highway of Debian 12 has no target with this instruction.
struct MulAddPairs {
  HWY_INLINE static Vec apply(Vec a, Vec b, Vec sum) {
    __asm__("vdpbf16ps %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
    return sum;
  }
};

void multiply_native_block(const Product& p) {
  HWY_ALIGN float a_pairs[kBlockRows * kPairs];
  for_each_panel(p, paired(p.a, p.c.rows, p.depth, a_pairs), multiply_block<MulAddPairs>);
}

#endif

}  // namespace

bool has_native_bf16() {
#if HWY_TARGET == HWY_AVX3
  return __builtin_cpu_supports("avx512bf16");
#else
  return false;
#endif
}

void multiply_bf16(const Product& product) {
  if (product.c.empty()) return;
#if HWY_TARGET == HWY_AVX3
  if (has_native_bf16()) {
    return for_each_block(product, kBlockRows, 2 * kPairs, multiply_native_block);
  }
#endif
  for_each_block(product, kBlockRows, 2 * kPairs, emulate_block);
}

}  // namespace alula::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace alula {

HWY_EXPORT(has_native_bf16);
HWY_EXPORT(multiply_bf16);

bool has_native_bf16() { return HWY_DYNAMIC_DISPATCH(has_native_bf16)(); }

bool should_use_bf16() {
  const char* emulates = std::getenv("ALULA_EMULATE_BF16");
  return has_native_bf16() || (emulates != nullptr && std::string_view(emulates) == "1");
}

void multiply_bf16(const Product& product) { HWY_DYNAMIC_DISPATCH(multiply_bf16)(product); }

}  // namespace alula
#endif
