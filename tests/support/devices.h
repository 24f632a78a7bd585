#pragma once

#include "ops/portable/portable_device.h"
#include "policy/backend.h"
#include "run/devices.h"
#include "support/simd_targets.h"

#ifndef ALULA_TEST_DEVICE
#define ALULA_TEST_DEVICE "cpu"  // test_cuda compiles some tests for another
#endif

namespace alula::test {

inline const std::string kTestDevice = ALULA_TEST_DEVICE;

/// Runs body(device) with the Highway back end on every SIMD target, and with the portable one.
template <class Body>
void on_each_device(const Body& body) {
  on_each_target([&] { body(cpu_device()); });
  SCOPED_TRACE("portable");
  PortableDevice portable;
  body(portable);
}

/// The same with body(backend), or on the GPU alone where that is under test.
template <class Body>
void on_each_backend(const Body& body) {
  if (kTestDevice != "cpu") return body(open_device(kTestDevice));
  on_each_device([&](Device& device) { body(Backend{&device, allocate_zeroed}); });
}

}  // namespace alula::test
