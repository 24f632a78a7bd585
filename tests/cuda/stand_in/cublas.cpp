// The one product, by its definition in cuBLAS's manual: columns are contiguous.

#include <cublas_v2.h>

#include <algorithm>
#include <bit>
#include <cstdint>

#include "memory.h"
#include "streams.h"

struct cublasContext {  // NOLINT(readability-identifier-naming)
  cudaStream_t stream = nullptr;
  void* workspace = nullptr;
};

namespace stand_in {
namespace {

struct Operand {
  const float* data;
  int rows, cols, leading;

  bool is_valid() const {
    const std::size_t floats = rows == 0 || cols == 0 ? 0 : std::size_t(cols - 1) * leading + rows;
    return rows >= 0 && cols >= 0 && leading >= std::max(1, rows) &&
           (floats == 0 || is_on_gpu(data, sizeof(float) * floats));
  }
};

float to_bf16(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  return std::bit_cast<float>((bits + 0x7FFFU + (bits >> 16U & 1U)) & 0xFFFF0000U);
}

}  // namespace
}  // namespace stand_in

using namespace stand_in;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
cublasStatus_t cublasCreate(cublasHandle_t* handle) {
  if (refuse_in_capture() != cudaSuccess) return CUBLAS_STATUS_NOT_INITIALIZED;
  ++handles;
  *handle = new cublasContext;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) {
  finish_all();
  --handles;
  delete handle;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream) {
  *handle = {stream};
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetWorkspace(cublasHandle_t handle, void* workspace, std::size_t bytes) {
  if (reinterpret_cast<std::uintptr_t>(workspace) % 256 != 0 || !is_on_gpu(workspace, bytes)) {
    return CUBLAS_STATUS_INVALID_VALUE;
  }
  handle->workspace = workspace;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasGemmEx(cublasHandle_t handle, cublasOperation_t of_a, cublasOperation_t of_b,
                            int m, int n, int k, const void* alpha, const void* a_data,
                            cudaDataType a_type, int lda, const void* b_data, cudaDataType b_type,
                            int ldb, const void* beta, void* c_data, cudaDataType c_type, int ldc,
                            cublasComputeType_t type, cublasGemmAlgo_t /*algorithm*/) {
  const bool in_bf16 = type == CUBLAS_COMPUTE_32F_FAST_16BF;
  if (a_type != CUDA_R_32F || b_type != CUDA_R_32F || c_type != CUDA_R_32F ||
      (type != CUBLAS_COMPUTE_32F && !in_bf16)) {
    return CUBLAS_STATUS_NOT_SUPPORTED;
  }
  const auto operand = [](const void* data, cublasOperation_t operation, int rows, int cols,
                          int leading) {
    if (operation != CUBLAS_OP_N) std::swap(rows, cols);
    return Operand{static_cast<const float*>(data), rows, cols, leading};
  };
  const Operand a = operand(a_data, of_a, m, k, lda);
  const Operand b = operand(b_data, of_b, k, n, ldb);
  if (!a.is_valid() || !b.is_valid() || !operand(c_data, CUBLAS_OP_N, m, n, ldc).is_valid()) {
    return CUBLAS_STATUS_INVALID_VALUE;
  }
  if (handle->workspace == nullptr)
    fail("without a workspace of its own, cuBLAS may not repeat a result");

  const auto at = [in_bf16](const Operand& matrix, cublasOperation_t operation, std::ptrdiff_t row,
                            std::ptrdiff_t col) {
    if (operation != CUBLAS_OP_N) std::swap(row, col);
    const float value = matrix.data[col * matrix.leading + row];
    return in_bf16 ? to_bf16(value) : value;
  };
  const auto multiply = [=, factor = *static_cast<const float*>(alpha),
                         kept = *static_cast<const float*>(beta)] {
    for (std::ptrdiff_t col = 0; col < n; ++col) {
      float* c = static_cast<float*>(c_data) + col * ldc;
      for (int row = 0; row < m; ++row) c[row] = kept == 0 ? 0 : kept * c[row];
      for (int i = 0; i < k; ++i) {
        const float weight = factor * at(b, of_b, i, col);
        for (int row = 0; row < m; ++row) c[row] += at(a, of_a, row, i) * weight;
      }
    }
  };
  return enqueue(handle->stream, multiply) == cudaSuccess ? CUBLAS_STATUS_SUCCESS
                                                          : CUBLAS_STATUS_EXECUTION_FAILED;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
