#pragma once

#include <gtest/gtest.h>

#include <string>

#include "kernels/target.h"

namespace alula::test {

/// Runs `body` on every SIMD target of this machine.
template <class Body>
void on_each_target(const Body& body) {
  const std::string original = kernels::simd_target();
  for (const std::string& target : kernels::simd_targets()) {
    SCOPED_TRACE(target);
    kernels::use_simd_target(target);
    body();
  }
  kernels::use_simd_target(original);
}

}  // namespace alula::test
