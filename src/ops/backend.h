#pragma once

#include <cstddef>
#include <functional>
#include <memory>

#include "ops/device.h"

namespace alula {

using Bytes = std::shared_ptr<std::byte>;

/// A device, and the way to get zeroed memory on it.
struct Backend {
  Device* device;
  std::function<Bytes(std::size_t)> allocate;  // which also keeps the device alive
  std::function<double()> free_bytes{};        // unless its memory is the host's
  bool runs_simulations = false;               // differentiable tasks step on it too
};

}  // namespace alula
