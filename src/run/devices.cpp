#include "run/devices.h"

#include "core/key_error.h"
#include "ops/cuda/cuda.h"
#include "policy/backend.h"

namespace alula {

Backend open_device(std::string_view name) {
  if (name == "cpu") return cpu_backend();
  if constexpr (kHasCuda) {
    const std::size_t colon = name.find(':');
    return cuda::open_gpu(colon == name.npos ? 0 : std::stoi(std::string(name.substr(colon + 1))));
  }
  throw KeyError({"device"},
                 "this build cannot train on a GPU; set device=cpu, or build with -DALULA_CUDA=ON");
}

std::vector<std::string> gpu_names() {
  if constexpr (kHasCuda) return cuda::gpu_names();
  return {};
}

}  // namespace alula
