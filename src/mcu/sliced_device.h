#pragma once

#include <algorithm>
#include <utility>

#include "ops/portable/portable_device.h"

namespace alula::mcu {

/// The portable back end, which stops after every few thousand operations to let a control loop
/// run. Where it stops changes no result.
class SlicedDevice final : public PortableDevice {
 public:
  struct Pause {
    void (*call)(void* context) = nullptr;
    void* context = nullptr;
  };

  /// What runs within a pause has none of its own.
  void pause() {
    const Pause own = std::exchange(between_slices, {});
    if (own.call != nullptr) own.call(own.context);
    between_slices = own;
  }

  void launch(int items, Kernel kernel) override {
    constexpr int kElementsPerSlice = 256;
    const int step = std::max(1, kElementsPerSlice / std::max(1, kernel.elements_per_item));
    for (int begin = 0; begin < items; begin += step) {
      kernel.body(kernel.closure, begin, std::min(items, begin + step));
      pause();
    }
  }

  Pause between_slices;

 private:
  void multiply(Factor a, Factor b, Matrix c, bool adds, Multiplier by) override {
    constexpr int kMultiplyAddsPerSlice = 1 << 14;
    const int depth = a.cols();
    if (depth == 0 || c.empty()) return PortableDevice::multiply(a, b, c, adds, by);
    const int most_depth = std::clamp(kMultiplyAddsPerSlice / (kTileRows * c.cols), 1, depth);
    const int most_rows =
        kTileRows * std::max(1, kMultiplyAddsPerSlice / (kTileRows * c.cols * most_depth));
    for (int row = 0; row < c.rows; row += most_rows) {
      const int rows = std::min(most_rows, c.rows - row);
      for (int k = 0; k < depth; k += most_depth) {
        const int count = std::min(most_depth, depth - k);
        PortableDevice::multiply(a.block(row, rows, k, count), b.block(k, count, 0, c.cols),
                                 c.row_range(row, rows), adds || k > 0, by);
        pause();
      }
    }
  }
};

}  // namespace alula::mcu
