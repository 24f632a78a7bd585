#pragma once

#include <algorithm>
#include <vector>

#include "model/distribution.h"

namespace alula {

/// The one mapping between actions in [-1, 1] and in the environment's units.
class ActionBounds {
 public:
  struct Range {
    float low;
    float high;
    float centre;
    float radius;
  };

  ActionBounds(const std::vector<float>& low, const std::vector<float>& high) {
    for (std::size_t i = 0; i < low.size(); ++i) {
      ranges_.push_back({low[i], high[i], high[i] / 2 + low[i] / 2, high[i] / 2 - low[i] / 2});
    }
  }

  const std::vector<Range>& ranges() const { return ranges_; }

  void to_env(ConstMatrix unit, Matrix action) const {
    for (int c = 0; c < unit.cols; ++c) {
      const auto [low, high, centre, radius] = ranges_[c];
      for (int r = 0; r < unit.rows; ++r) {
        action(r, c) = std::min(std::max(centre + unit(r, c) * radius, low), high);
      }
    }
  }

  void to_unit(ConstMatrix action, Matrix unit) const {
    for (int c = 0; c < unit.cols; ++c) {
      const auto [low, high, centre, radius] = ranges_[c];
      for (int r = 0; r < unit.rows; ++r) {
        unit(r, c) = radius > 0 ? clip_to_unit((action(r, c) - centre) / radius) : 0;
      }
    }
  }

 private:
  std::vector<Range> ranges_;
};

}  // namespace alula
