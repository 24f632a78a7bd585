// GPUs, their memory, and launches. The variables STAND_IN_GPUS and STAND_IN_MEGABYTES size them.

#include <dlfcn.h>

#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <map>
#include <string>

#include "memory.h"
#include "streams.h"
#include "threads.h"

namespace stand_in {
namespace {

using Entry = void (*)(const void* closure, int rows, int cols, const void* parts, void* new_parts);

struct Kernel {
  Entry entry;
  bool has_barriers;
};

thread_local bool has_context = false;
std::map<const char*, std::size_t> pinned;
std::map<std::string, Kernel> kernels;

std::size_t setting(const char* name, std::size_t otherwise) {
  const char* text = std::getenv(name);
  return text == nullptr ? otherwise : std::stoul(text);
}

int gpu_count() { return static_cast<int>(setting("STAND_IN_GPUS", 2)); }
std::size_t capacity() { return setting("STAND_IN_MEGABYTES", 4000) << 20U; }

bool is_pinned(const void* first, std::size_t bytes) {
  auto found = pinned.upper_bound(static_cast<const char*>(first));
  if (found == pinned.begin()) return false;
  --found;
  return static_cast<const char*>(first) + bytes <= found->first + found->second;
}

}  // namespace
}  // namespace stand_in

using namespace stand_in;

extern "C" std::size_t stand_in_resources() { return handles + bytes_on_gpu() + pinned.size(); }

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
cudaError_t cudaGetLastError() { return cudaSuccess; }

cudaError_t cudaGetDeviceCount(int* count) {
  *count = gpu_count();
  return *count > 0 ? cudaSuccess : cudaErrorNoDevice;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int gpu) {
  if (gpu < 0 || gpu >= gpu_count()) return cudaErrorInvalidDevice;
  *properties = {};
  std::strncpy(properties->name, "stand-in", sizeof(properties->name));
  properties->major = 9;
  return cudaSuccess;
}

cudaError_t cudaGetDevice(int* gpu) {
  *gpu = current_gpu;
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int gpu) {
  if (gpu < 0 || gpu >= gpu_count()) return cudaErrorInvalidDevice;
  current_gpu = gpu;
  has_context = true;
  return cudaSuccess;
}

cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** function,
                                             unsigned /*version*/, unsigned long long /*flags*/,
                                             cudaDriverEntryPointQueryResult* /*status*/) {
  if (std::strcmp(name, "cuCtxGetCurrent") != 0) return cudaErrorInvalidValue;
  *function = reinterpret_cast<void*>(+[](void** context) {
    *context = has_context ? &has_context : nullptr;
    return 0;
  });
  return cudaSuccess;
}

cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total) {
  *total = capacity();
  *free = *total - std::min(*total, bytes_on_gpu());
  return cudaSuccess;
}

cudaError_t cudaMalloc(void** memory, std::size_t bytes) {
  if (const cudaError_t error = refuse_in_capture()) return error;
  *memory = bytes_on_gpu() + bytes <= capacity() ? allocate_on_gpu(bytes) : nullptr;
  return *memory != nullptr ? cudaSuccess : cudaErrorMemoryAllocation;
}

// CUDA may wait for pending work here, but does not promise to.
cudaError_t cudaFree(void* memory) {
  if (const cudaError_t error = refuse_in_capture()) return error;
  return memory == nullptr || free_on_gpu(memory) ? cudaSuccess : cudaErrorInvalidValue;
}

cudaError_t cudaMallocHost(void** memory, std::size_t bytes) {
  if (const cudaError_t error = refuse_in_capture()) return error;
  pinned[static_cast<char*>(*memory = new char[bytes])] = bytes;
  return cudaSuccess;
}

cudaError_t cudaFreeHost(void* memory) {
  if (const cudaError_t error = refuse_in_capture()) return error;
  if (pinned.erase(static_cast<char*>(memory)) == 0) return cudaErrorInvalidValue;
  delete[] static_cast<char*>(memory);
  return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void* memory, int value, std::size_t bytes, cudaStream_t stream) {
  if (!is_on_gpu(memory, bytes)) return cudaErrorInvalidValue;
  return enqueue(stream, [=] { fill(memory, value, bytes); });
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  const bool is_up = kind == cudaMemcpyHostToDevice;
  const bool is_down = kind == cudaMemcpyDeviceToHost;
  if (is_on_gpu(from, bytes) == is_up || is_on_gpu(to, bytes) == is_down)
    return cudaErrorInvalidValue;
  if (stream->is_capturing && (is_up || is_down)) fail("a graph copies to or from the host");
  const bool was_pinned = is_pinned(from, bytes);
  return enqueue(stream, [=] {
    if (was_pinned && !is_pinned(from, bytes)) fail("pinned memory was freed before it was read");
    std::memcpy(to, from, bytes);
  });
}

cudaError_t cudaLibraryLoadData(cudaLibrary_t* library, const void* code, cudaJitOption* /*jit*/,
                                void** /*values*/, unsigned /*count*/,
                                cudaLibraryOption* /*options*/, void** /*values*/,
                                unsigned /*count*/) {
  constexpr std::uint32_t kFatBinary = 0xBA55ED50;
  if (reinterpret_cast<std::uintptr_t>(code) % 8 != 0 || std::memcmp(code, &kFatBinary, 4) != 0) {
    return cudaErrorInvalidKernelImage;
  }
  ++handles;
  *library = static_cast<cudaLibrary_t>(const_cast<void*>(code));
  return cudaSuccess;
}

cudaError_t cudaLibraryUnload(cudaLibrary_t /*library*/) {
  --handles;
  return cudaSuccess;
}

// The name must be both here and in the code that a GPU would get.
cudaError_t cudaLibraryGetKernel(cudaKernel_t* kernel, cudaLibrary_t library, const char* name) {
  if (!kernels.contains(name)) {
    const auto* header = reinterpret_cast<const std::uint64_t*>(library);
    void* entry = dlsym(RTLD_DEFAULT, name);
    if (entry == nullptr || memmem(header + 2, header[1], name, std::strlen(name) + 1) == nullptr) {
      return cudaErrorSymbolNotFound;
    }
    kernels[name] = {reinterpret_cast<Entry>(entry), std::strstr(name, "run_sums") != nullptr};
  }
  *kernel = reinterpret_cast<cudaKernel_t>(&kernels.at(name));
  return cudaSuccess;
}

cudaError_t cudaLaunchKernel(const void* function, dim3 grid, dim3 block, void** arguments,
                             std::size_t /*shared_bytes*/, cudaStream_t stream) {
  constexpr unsigned kLaunchBound = 256;
  if (grid.x * grid.y * grid.z * block.x * block.y * block.z == 0 || grid.x >= 1U << 31U ||
      grid.y > 65535 || block.x * block.y * block.z > kLaunchBound) {
    return cudaErrorInvalidConfiguration;
  }
  const Kernel kernel = *static_cast<const Kernel*>(function);
  const auto pointer = [&](int i) { return *static_cast<void**>(arguments[i]); };
  const auto number = [&](int i) { return *static_cast<int*>(arguments[i]); };
  const std::function<void()> thread =
      [kernel, closure = pointer(0), rows = number(1), cols = number(2), parts = pointer(3),
       new_parts = pointer(4)] { kernel.entry(closure, rows, cols, parts, new_parts); };
  return enqueue(stream, [=] { run_grid(thread, grid, block, kernel.has_barriers); });
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
