#pragma once

// Comes before all else in code for the GPU, and gives it the parts of <cmath> that kernels use.
// They are libdevice's. The toolkit's own headers would tie each release of it to a few of Clang.

#pragma clang system_header  // whose functions may then overload constexpr ones

// Clang's wrappers of <algorithm> and <new> expect these. No kernel calls the functions.
#define __host__ __attribute__((host))
#define __device__ __attribute__((device))
extern "C" __device__ void* malloc(decltype(sizeof(0)) bytes);
extern "C" __device__ void free(void* memory);

#define ALULA_GPU __attribute__((device, always_inline)) inline

#define ALULA_MATH(Number, name, symbol)                              \
  extern "C" __attribute__((device)) Number __nv_##symbol(Number);    \
  namespace std {                                                     \
  static ALULA_GPU Number name(Number x) { return __nv_##symbol(x); } \
  }

ALULA_MATH(float, atan, atanf)
ALULA_MATH(float, cos, cosf)
ALULA_MATH(float, erfc, erfcf)
ALULA_MATH(float, exp, expf)
ALULA_MATH(float, expm1, expm1f)
ALULA_MATH(float, log, logf)
ALULA_MATH(float, sin, sinf)
ALULA_MATH(float, tanh, tanhf)
ALULA_MATH(double, ceil, ceil)
ALULA_MATH(double, expm1, expm1)
ALULA_MATH(double, sqrt, sqrt)

#undef ALULA_MATH
#undef ALULA_GPU
