// The stand-in does refuse what it is said to.

#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <gtest/gtest.h>

#include <array>
#include <cstdio>

extern "C" void stand_in_check_access(const void* address, std::size_t bytes);

namespace {

class StandIn : public testing::Test {
 protected:
  StandIn() {
    for (cudaStream_t* each : {&stream, &other})
      cudaStreamCreateWithFlags(each, cudaStreamNonBlocking);
    cudaEventCreateWithFlags(&event, cudaEventDisableTiming);
    cudaMalloc(&memory, kBytes);
  }

  void begin() {
    ASSERT_EQ(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal), cudaSuccess);
  }
  cudaError_t end() {
    cudaGraph_t graph = nullptr;
    return cudaStreamEndCapture(stream, &graph);
  }

  static constexpr std::size_t kBytes = 64;
  cudaStream_t stream = nullptr;
  cudaStream_t other = nullptr;
  cudaEvent_t event = nullptr;
  void* memory = nullptr;
};

TEST_F(StandIn, ACaptureCannotWaitOrAllocate) {
  begin();
  EXPECT_EQ(cudaStreamSynchronize(stream), cudaErrorStreamCaptureUnsupported);
  EXPECT_EQ(end(), cudaErrorStreamCaptureInvalidated);
  begin();
  EXPECT_EQ(cudaMalloc(&memory, kBytes), cudaErrorStreamCaptureUnsupported);
  EXPECT_EQ(end(), cudaErrorStreamCaptureInvalidated);
}

TEST_F(StandIn, ACaptureMustJoinItsBranchesAndStayApartFromOtherWork) {
  begin();
  cudaEventRecord(event, stream);
  cudaStreamWaitEvent(other, event, 0);
  cudaMemsetAsync(memory, 0, kBytes, other);
  EXPECT_EQ(cudaEventSynchronize(event), cudaErrorCapturedEvent);
  EXPECT_EQ(end(), cudaErrorStreamCaptureUnjoined);
  cudaEventRecord(event, other);
  begin();
  EXPECT_EQ(cudaStreamWaitEvent(stream, event, 0), cudaErrorStreamCaptureIsolation);
  EXPECT_EQ(end(), cudaErrorStreamCaptureInvalidated);
}

TEST_F(StandIn, ACopyIsCheckedAndComesOnlyWithAWait) {
  std::array<char, 2 * kBytes> host{};
  EXPECT_EQ(cudaMemcpyAsync(host.data(), memory, kBytes + 1, cudaMemcpyDeviceToHost, stream),
            cudaErrorInvalidValue);
  EXPECT_EQ(cudaMemcpyAsync(host.data(), memory, kBytes, cudaMemcpyHostToDevice, stream),
            cudaErrorInvalidValue);
  cudaMemsetAsync(memory, 7, kBytes, stream);
  cudaMemcpyAsync(host.data(), memory, kBytes, cudaMemcpyDeviceToHost, stream);
  EXPECT_EQ(host[0], 0);
  cudaStreamSynchronize(stream);
  EXPECT_EQ(host[0], 7);
  EXPECT_EQ(cudaFree(host.data()), cudaErrorInvalidValue);
}

TEST_F(StandIn, ALaunchOrProductMustHaveALegalShapeAndGpu) {
  for (const dim3 grid : {dim3(0), dim3(1, 65536)}) {
    EXPECT_EQ(cudaLaunchKernel(nullptr, grid, dim3(1), nullptr, 0, stream),
              cudaErrorInvalidConfiguration);
  }
  cublasHandle_t blas = nullptr;
  cublasCreate(&blas);
  const float one = 1;
  for (const int leading : {1, 20}) {
    EXPECT_EQ(cublasGemmEx(blas, CUBLAS_OP_N, CUBLAS_OP_N, 2, 2, 2, &one, memory, CUDA_R_32F,
                           leading, memory, CUDA_R_32F, 2, &one, memory, CUDA_R_32F, 2,
                           CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT),
              CUBLAS_STATUS_INVALID_VALUE);
  }
  cudaSetDevice(1);
  EXPECT_EQ(cudaMemsetAsync(memory, 0, kBytes, stream), cudaErrorInvalidResourceHandle);
  cudaSetDevice(0);
}

TEST_F(StandIn, NeitherSideReachesTheOthersMemory) {
  EXPECT_DEATH(std::printf("%d", *static_cast<volatile char*>(memory)), "");
  EXPECT_DEATH(stand_in_check_access(&stream, 4), "beyond the GPU's memory");
  EXPECT_DEATH(stand_in_check_access(static_cast<char*>(memory) + 2, 4), "misaligned");
}

}  // namespace
