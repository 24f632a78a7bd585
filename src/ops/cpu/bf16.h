#pragma once

#include "ops/cpu/product.h"

namespace alula {

/// Whether the current SIMD target multiplies bf16 in hardware, which takes AVX512_BF16.
bool has_native_bf16();

/// Whether it does, or ALULA_EMULATE_BF16=1 asks to see how bf16 would learn.
bool should_use_bf16();

/// As multiply, with a and b rounded to the nearest bf16 and the sums in fp32. One of a's steps
/// must be 1 too. Without native bf16 it is emulated: the same bits, a little slower than fp32.
void multiply_bf16(const Product& product);

}  // namespace alula
