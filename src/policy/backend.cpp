#include "policy/backend.h"

#include <cstdlib>

#include "ops/cpu/cpu_device.h"
#include "os/parallel.h"

namespace alula {

Bytes allocate_zeroed(std::size_t size) {
  void* block = std::calloc(size, 1);
  if (block == nullptr) throw std::bad_alloc();
  return {static_cast<std::byte*>(block), std::free};
}

Device& cpu_device() {
  static CpuDevice device({detail::run_tasks, team_size});
  return device;
}

}  // namespace alula
