#pragma once

#include <cstddef>

namespace alula {

/// sum += part, also for arrays.
template <class Sums>
constexpr void add_to(const Sums& part, Sums& sum) {
  if constexpr (requires { sum += part; }) {
    sum += part;
  } else {
    for (std::size_t i = 0; i < sum.size(); ++i) add_to(part[i], sum[i]);
  }
}

template <class Total, class Add, class Finish>
struct ColumnSums {
  using Sums = Total;
  Add add;
  Finish finish;
};

/// A kernel as a GPU takes it: the name of its code, and the bytes of what it captured.
struct WideKernel {
  static constexpr int kBlockThreads = 256;

  const char* entry;  // null if its file was not compiled for the GPU
  const void* closure;
  std::size_t closure_bytes;
  int rows;
  int cols = 1;
  std::size_t sum_bytes = 0;  // of one column's sums, if it is a ColumnSums
};

}  // namespace alula

#ifdef __CUDA__
#include "ops/cuda/entries.h"
#else
#define ALULA_ENTRY(...) nullptr
#endif
