#pragma once

/// Marks a function that kernels call. Lambdas and constexpr functions need no mark.
#ifdef __CUDA__
#define ALULA_ON_DEVICE __attribute__((host, device))
#else
#define ALULA_ON_DEVICE
#endif
