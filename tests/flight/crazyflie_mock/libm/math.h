/* For a cross-compiler that is installed without its C library. */
#pragma once

#define NAN __builtin_nanf("")

float atan2f(float, float);
float cosf(float);
float fabsf(float);
float sinf(float);
