#pragma once

// Include this before any Highway header, so that all SIMD code is built for the same targets:
// AVX-512, AVX2, NEON and the platform's baseline. The others would add build time and little
// speed, and vectors of unknown size (SVE, RVV) cannot form register tiles.
// Highway numbers its targets by bit, and names only those that its version knows.

#define ALULA_X86_TARGETS_ABOVE_AVX3 ((1LL << 8) - 1)
#define ALULA_SCALABLE_ARM_TARGETS (((1LL << 28) - 1) & ~((1LL << 15) - 1))
#define HWY_DISABLED_TARGETS \
  (ALULA_X86_TARGETS_ABOVE_AVX3 | HWY_SSE4 | HWY_SSSE3 | ALULA_SCALABLE_ARM_TARGETS | HWY_RVV)
