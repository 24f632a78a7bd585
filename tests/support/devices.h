#pragma once

#include "ops/portable/portable_device.h"
#include "policy/backend.h"
#include "support/simd_targets.h"

namespace alula::test {

/// Runs body(device) with the Highway back end on every SIMD target, and with the portable one.
template <class Body>
void on_each_device(const Body& body) {
  on_each_target([&] { body(cpu_device()); });
  SCOPED_TRACE("portable");
  PortableDevice portable;
  body(portable);
}

}  // namespace alula::test
