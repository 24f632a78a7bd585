#pragma once

// The two ways in which a GPU runs a kernel. All entries have the same parameters.

#include <__clang_cuda_builtin_vars.h>

#define ALULA_ENTRY(...) __builtin_get_device_side_mangled_name(::alula::cuda::__VA_ARGS__)

namespace alula::cuda {

/// A thread for each item.
template <class Body>
__attribute__((global, launch_bounds(WideKernel::kBlockThreads))) void run_items(
    const void* closure, int items, int /*cols*/, const void* /*parts*/, void* /*new_parts*/) {
  const int item = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  const Body body = *static_cast<const Body*>(closure);
  if (item < items) body(item, item + 1);
}

/// x runs along the columns and y along the rows, and a block adds its threads' sums in a fixed
/// tree. Several blocks of rows leave `new_parts`, which a second launch gets as its rows.
template <class Body>
__attribute__((global, launch_bounds(WideKernel::kBlockThreads))) void run_sums(const void* closure,
                                                                                int rows, int cols,
                                                                                const void* parts,
                                                                                void* new_parts) {
  using Sums = typename Body::Sums;
  alignas(Sums) __attribute__((shared)) static char room[WideKernel::kBlockThreads * sizeof(Sums)];
  const Body body = *static_cast<const Body*>(closure);
  const int col = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  const int stride = static_cast<int>(gridDim.y * blockDim.y);

  Sums sums{};
  for (int row = static_cast<int>(blockIdx.y * blockDim.y + threadIdx.y); row < rows && col < cols;
       row += stride) {
    if (parts == nullptr) {
      body.add(row, col, sums);
    } else {
      add_to(static_cast<const Sums*>(parts)[row * cols + col], sums);
    }
  }
  Sums* own = reinterpret_cast<Sums*>(room) + threadIdx.y * blockDim.x + threadIdx.x;
  for (unsigned half = blockDim.y / 2; half > 0; half /= 2) {
    if (threadIdx.y >= half && threadIdx.y < 2 * half) *own = sums;
    __syncthreads();
    if (threadIdx.y < half) add_to(own[half * blockDim.x], sums);
  }
  if (threadIdx.y > 0 || col >= cols) return;
  if (new_parts == nullptr) return void(body.finish(col, sums));
  static_cast<Sums*>(new_parts)[blockIdx.y * cols + col] = sums;
}

}  // namespace alula::cuda
