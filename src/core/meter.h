#pragma once

#include <array>
#include <cmath>
#include <span>
#include <utility>

#include "core/on_device.h"

namespace alula {

/// A mean that starts anew each time it is taken.
class Meter {
 public:
  /// NaN stands for no value.
  ALULA_ON_DEVICE void add(double value) {
    if (std::isnan(value)) return;
    sum_and_count_[0] += value;
    sum_and_count_[1] += 1;
  }

  void take_over(Meter& other) {
    const auto [sum, count] = std::exchange(other.sum_and_count_, {});
    sum_and_count_ = {sum_and_count_[0] + sum, sum_and_count_[1] + count};
  }

  /// NaN if nothing was added.
  double take() {
    const auto [sum, count] = std::exchange(sum_and_count_, {});
    return count > 0 ? sum / count : std::nan("");
  }

  std::span<double> state() { return sum_and_count_; }

 private:
  std::array<double, 2> sum_and_count_{};
};

}  // namespace alula
