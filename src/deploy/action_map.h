#pragma once

#include <cstddef>
#include <vector>

#include "policy/policy_data.h"

namespace alula {

/// action = middle + half_range · unit action, before the clamp to the bounds.
struct ActionMap {
  explicit ActionMap(const PolicyData& data) {
    for (std::size_t i = 0; i < data.action_low.size(); ++i) {
      // In double, since the widest bounds overflow a float.
      const double low = data.action_low[i];
      const double high = data.action_high[i];
      middle.push_back(static_cast<float>((high + low) / 2));
      half_range.push_back(static_cast<float>((high - low) / 2));
    }
  }

  std::vector<float> middle;
  std::vector<float> half_range;
};

}  // namespace alula
