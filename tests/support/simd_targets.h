#pragma once

#include <gtest/gtest.h>

#include <string>

#include "ops/cpu/target.h"

namespace alula::test {

/// Runs `body` on every SIMD target of this machine.
template <class Body>
void on_each_target(const Body& body) {
  const std::string original = simd_target();
  for (const std::string& target : simd_targets()) {
    SCOPED_TRACE(target);
    use_simd_target(target);
    body();
  }
  use_simd_target(original);
}

}  // namespace alula::test
