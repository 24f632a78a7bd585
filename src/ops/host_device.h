#pragma once

#include <cstring>

#include "ops/device.h"

namespace alula {

/// The base of devices that compute on the processor that calls them, in its own memory.
template <class Base>
class OnHost : public Base {
 public:
  bool shares_memory() const final { return true; }
  void upload(const void* host, std::size_t bytes, void* to) final { std::memcpy(to, host, bytes); }
  void download(const void* from, std::size_t bytes, void* host) final {
    upload(from, bytes, host);
  }
  int count_or_bound(const int* count, int /*bound*/) final { return *count; }
  void launch(int items, Device::Kernel kernel) override { kernel.body(kernel.closure, 0, items); }
  void run_tasks(int count, Device::Task task, const void* closure) override {
    for (int index = 0; index < count; ++index) task(closure, index);
  }

 protected:
  ~OnHost() = default;
};

}  // namespace alula
