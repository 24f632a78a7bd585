#pragma once

// CUDA's errors as exceptions, and its handles as owners.

#include <cublas_v2.h>
#include <cuda_runtime_api.h>

#include <memory>
#include <string>
#include <type_traits>

#include "alula/errors.h"

namespace alula::cuda {

inline void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // which the next user of the runtime would otherwise get
  if (status == cudaErrorMemoryAllocation) {
    throw ConfigError(
        "the GPU is out of memory; lower buffer_size, n_envs, batch_size or the networks' widths");
  }
  throw Error(std::string("CUDA failed: ") + cudaGetErrorString(status));
}

inline void check(cublasStatus_t status) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  throw Error(std::string("cuBLAS failed: ") + cublasGetStatusString(status));
}

template <class Handle, auto kDestroy>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>,
                              std::integral_constant<decltype(kDestroy), kDestroy>>;

/// From create(&handle, arguments...).
template <class Owner, class Create, class... Arguments>
Owner created(const Create& create, Arguments... arguments) {
  typename Owner::pointer handle = nullptr;
  check(create(&handle, arguments...));
  return Owner(handle);
}

using Memory = Owned<void*, cudaFree>;
using PinnedMemory = Owned<void*, cudaFreeHost>;
using Stream = Owned<cudaStream_t, cudaStreamDestroy>;
using Event = Owned<cudaEvent_t, cudaEventDestroy>;
using Library = Owned<cudaLibrary_t, cudaLibraryUnload>;
using Graph = Owned<cudaGraph_t, cudaGraphDestroy>;
using Executable = Owned<cudaGraphExec_t, cudaGraphExecDestroy>;
using Blas = Owned<cublasHandle_t, cublasDestroy>;

/// Makes a GPU this thread's, and gives back the one that another library may have chosen.
class OnGpu {
 public:
  explicit OnGpu(int index) {
    if (has_context()) check(cudaGetDevice(&outer_));
    check(cudaSetDevice(index));
    if (outer_ == index) outer_ = -1;
  }
  OnGpu(const OnGpu&) = delete;
  OnGpu& operator=(const OnGpu&) = delete;
  ~OnGpu() {
    if (outer_ >= 0) cudaSetDevice(outer_);
  }

 private:
  /// A thread without one is said to be on GPU 0, and to go back there would take its memory.
  static bool has_context() {
    static void* const function = [] {
      void* found = nullptr;
      check(cudaGetDriverEntryPointByVersion("cuCtxGetCurrent", &found, 12000, cudaEnableDefault));
      return found;
    }();
    void* context = nullptr;
    return reinterpret_cast<int (*)(void**)>(function)(&context) == 0 && context != nullptr;
  }

  int outer_ = -1;
};

}  // namespace alula::cuda
