#pragma once

#include <gtest/gtest.h>

#include "policy/backend.h"

namespace alula::test {

/// Resources on zeroed blocks of their own, which are ample for any test.
class OwnResources : public Resources {
 public:
  explicit OwnResources(Device& on = cpu_device()) : Resources{on, {}, {}} {
    objects = Arena({object_block_.get(), kBytes});
    memory = Arena({memory_block_.get(), kBytes});
  }
  OwnResources(const OwnResources&) = delete;
  OwnResources& operator=(const OwnResources&) = delete;
  ~OwnResources() { EXPECT_TRUE(objects.fits() && memory.fits()); }

 private:
  static constexpr std::size_t kBytes = 64 << 20;

  Bytes object_block_ = allocate_zeroed(kBytes);
  Bytes memory_block_ = allocate_zeroed(kBytes);
};

}  // namespace alula::test
