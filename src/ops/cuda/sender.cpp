#include "ops/cuda/sender.h"

#include <algorithm>
#include <bit>
#include <cstring>

extern "C" unsigned long long alula_gpu_code[];  // NOLINT(*-avoid-c-arrays): from bin2c

namespace alula::cuda {
namespace {

void* at(const Memory& memory, std::size_t offset) {
  return offset == Queue::kNoParts ? nullptr : static_cast<std::byte*>(memory.get()) + offset;
}

}  // namespace

Sender::Lane::Lane()
    : stream(created<Stream>(cudaStreamCreateWithFlags, cudaStreamNonBlocking)),
      reached(created<Event>(cudaEventCreateWithFlags, cudaEventDisableTiming)),
      blas(created<Blas>(cublasCreate)) {
  constexpr std::size_t kWorkspaceBytes = 32 << 20;  // as cuBLAS recommends for Hopper
  workspace = created<Memory>(cudaMalloc, kWorkspaceBytes);
  check(cublasSetStream(blas.get(), stream.get()));  // first, since it forgets the workspace
  check(cublasSetWorkspace(blas.get(), workspace.get(), kWorkspaceBytes));
}

Sender::Sender()
    : library_(created<Library>(cudaLibraryLoadData, alula_gpu_code, nullptr, nullptr, 0U, nullptr,
                                nullptr, 0U)) {}

void Sender::send(const Queue& queue) {
  send_captures(queue);
  issue(queue);
}

void Sender::send_as_graph(const Queue& queue) {
  constexpr std::size_t kMostGraphs = 64;  // a run has a few kinds of update
  send_captures(queue);
  auto found = graphs_.find(queue.steps);
  if (found == graphs_.end()) {
    if (graphs_.size() == kMostGraphs) graphs_.clear();
    found = graphs_.emplace(queue.steps, capture(queue)).first;
    ++traffic.captures;
  }
  check(cudaGraphLaunch(found->second.get(), stream()));
  ++traffic.graphs;
}

void Sender::send_captures(const Queue& queue) {
  for (const Queue::Step& step : queue.steps) {
    traffic.kernels += std::holds_alternative<Queue::Launch>(step.work) ? 1 : 0;
    traffic.products += std::holds_alternative<Queue::Product>(step.work) ? 1 : 0;
  }
  const std::size_t bytes = queue.captures.size();
  if (bytes == 0) return;
  make_room(bytes, queue.scratch_bytes);
  std::swap(outboxes_[0], outboxes_[1]);
  const auto& [is_free, memory] = outboxes_[0];
  check(cudaEventSynchronize(is_free.get()));  // which keeps the host at most two queues ahead
  std::memcpy(memory.get(), queue.captures.data(), bytes);
  check(cudaMemcpyAsync(captures_.get(), memory.get(), bytes, cudaMemcpyHostToDevice, stream()));
  check(cudaEventRecord(is_free.get(), stream()));
  traffic.bytes_up += static_cast<double>(bytes);
}

void Sender::make_room(std::size_t capture_bytes, std::size_t scratch_bytes) {
  constexpr std::size_t kLeastBytes = 1 << 20;
  if (capture_bytes <= capture_bytes_ && scratch_bytes <= scratch_bytes_) return;
  check(cudaStreamSynchronize(stream()));
  const std::lock_guard lock(capturing);
  graphs_.clear();  // they hold the old addresses
  capture_bytes = std::bit_ceil(std::max({capture_bytes, capture_bytes_, kLeastBytes}));
  scratch_bytes = std::bit_ceil(std::max({scratch_bytes, scratch_bytes_, kLeastBytes}));
  captures_ = created<Memory>(cudaMalloc, capture_bytes);
  scratch_ = created<Memory>(cudaMalloc, scratch_bytes);
  for (Outbox& each : outboxes_) each.memory = created<PinnedMemory>(cudaMallocHost, capture_bytes);
  capture_bytes_ = capture_bytes;
  scratch_bytes_ = scratch_bytes;
}

Executable Sender::capture(const Queue& queue) {
  for (const Queue::Step& step : queue.steps) {  // loading code is not for a capture
    if (const auto* launch = std::get_if<Queue::Launch>(&step.work)) kernel_named(launch->entry);
  }
  const std::lock_guard lock(capturing);
  // Other threads may go on allocating and launching meanwhile, and cuBLAS may set itself up.
  check(cudaStreamBeginCapture(stream(), cudaStreamCaptureModeRelaxed));
  cudaGraph_t graph = nullptr;
  try {
    issue(queue);
  } catch (...) {
    if (cudaStreamEndCapture(stream(), &graph) == cudaSuccess) cudaGraphDestroy(graph);
    throw;
  }
  check(cudaStreamEndCapture(stream(), &graph));
  const Graph owned(graph);
  return created<Executable>(cudaGraphInstantiateWithFlags, graph, 0ULL);
}

void Sender::issue(const Queue& queue) {
  for (const Queue::Step& step : queue.steps) {
    std::visit([&](const auto& work) { this->issue(work, lanes_.at(step.lane)); }, step.work);
  }
}

void Sender::issue(const Queue::Launch& launch, const Lane& lane) {
  void* closure = at(captures_, launch.closure);
  void* parts = at(scratch_, launch.parts);
  void* new_parts = at(scratch_, launch.new_parts);
  int rows = launch.rows;
  int cols = launch.cols;
  std::array<void*, 5> arguments = {&closure, &rows, &cols, &parts, &new_parts};
  check(cudaLaunchKernel(kernel_named(launch.entry), dim3(launch.grid[0], launch.grid[1]),
                         dim3(launch.block[0], launch.block[1]), arguments.data(), 0,
                         lane.stream.get()));
}

// To cuBLAS, whose columns are contiguous, this is cᵀ = bᵀ · aᵀ.
void Sender::issue(const Queue::Product& product, const Lane& lane) {
  const auto& [a, b, c, stride, rows, cols, depth, adds, in_bf16] = product;
  const float one = 1;
  const float kept = adds ? 1 : 0;
  check(cublasGemmEx(lane.blas.get(), b.is_transposed ? CUBLAS_OP_T : CUBLAS_OP_N,
                     a.is_transposed ? CUBLAS_OP_T : CUBLAS_OP_N, cols, rows, depth, &one, b.data,
                     CUDA_R_32F, b.stride, a.data, CUDA_R_32F, a.stride, &kept, c, CUDA_R_32F,
                     stride, in_bf16 ? CUBLAS_COMPUTE_32F_FAST_16BF : CUBLAS_COMPUTE_32F,
                     CUBLAS_GEMM_DEFAULT));
}

void Sender::issue(const Queue::Copy& copy, const Lane& lane) {
  check(cudaMemcpyAsync(copy.to, at(captures_, copy.from), copy.bytes, cudaMemcpyDeviceToDevice,
                        lane.stream.get()));
}

void Sender::issue(const Queue::Wait& wait, const Lane& lane) {
  const Lane& other = lanes_.at(wait.for_lane);
  check(cudaEventRecord(other.reached.get(), other.stream.get()));
  check(cudaStreamWaitEvent(lane.stream.get(), other.reached.get(), 0));
}

cudaKernel_t Sender::kernel_named(const char* entry) {
  cudaKernel_t& kernel = kernels_[entry];
  if (kernel == nullptr) check(cudaLibraryGetKernel(&kernel, library_.get(), entry));
  return kernel;
}

}  // namespace alula::cuda
