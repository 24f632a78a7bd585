/* For a cross-compiler that is installed without its C library. */
#pragma once

#define NAN __builtin_nanf("")
#define isfinite __builtin_isfinite

float atan2f(float, float);
float cosf(float);
float fabsf(float);
float sinf(float);
