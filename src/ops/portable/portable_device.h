#pragma once

#include "ops/host_device.h"
#include "ops/portable/kernel_device.h"

namespace alula {

/// The back end in plain C++, on one thread, for any processor. It always multiplies in fp32.
class PortableDevice
    : public OnHost<KernelDevice> {  // NOLINT(*-virtual-class-destructor): for an arena
 public:
  static constexpr int kTileRows = 4;

 protected:
  void multiply(Factor a, Factor b, Matrix c, bool adds, Multiplier by) override;
};

}  // namespace alula
