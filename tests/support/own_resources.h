#pragma once

#include <gtest/gtest.h>

#include "policy/backend.h"

namespace alula::test {

/// Resources on zeroed blocks of their own, which are ample for any test.
class OwnResources : public Resources {
 public:
  explicit OwnResources(Device& on = cpu_device()) : OwnResources(Backend{&on, allocate_zeroed}) {}
  explicit OwnResources(const Backend& backend)
      : Resources{*backend.device, {}, {}}, memory_block_(backend.allocate(kBytes)) {
    objects = Arena({object_block_.get(), kBytes});
    memory = Arena({memory_block_.get(), kBytes});
  }
  OwnResources(const OwnResources&) = delete;
  OwnResources& operator=(const OwnResources&) = delete;
  ~OwnResources() { EXPECT_TRUE(objects.fits() && memory.fits()); }

  std::span<std::byte> used_memory() const {
    return {memory_block_.get(), static_cast<std::size_t>(memory.bytes_needed())};
  }

  /// A copy on the device.
  template <class T>
  std::span<T> send(const std::vector<T>& values) {
    const std::span<T> copy = memory.array<T>(values.size());
    if (!copy.empty()) device.upload(values.data(), copy.size_bytes(), copy.data());
    return copy;
  }

 private:
  static constexpr std::size_t kBytes = 64 << 20;

  Bytes object_block_ = allocate_zeroed(kBytes);
  Bytes memory_block_;
};

}  // namespace alula::test
