#pragma once

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "alula/env.h"
#include "model/distribution.h"
#include "policy/policy_data.h"

namespace alula {

/// The one mapping between actions in the environment's units and unit actions, which networks
/// give and take: in [-1, 1], or one-hot if they are discrete.
class ActionBounds {
 public:
  struct Range {
    float low;
    float high;
    float centre;
    float radius;

    int choices() const { return static_cast<int>(high - low) + 1; }
  };

  explicit ActionBounds(const EnvSpec& spec)
      : ActionBounds(spec.action_low, spec.action_high, spec.discrete_actions) {}
  explicit ActionBounds(const PolicyData& data)
      : ActionBounds(data.action_low, data.action_high, data.is_discrete()) {}

  /// Why these cannot be the bounds of discrete actions, or nothing.
  static std::string discrete_flaw(const std::vector<float>& low, const std::vector<float>& high);

  const std::vector<Range>& ranges() const { return ranges_; }
  int size() const { return static_cast<int>(ranges_.size()); }
  int unit_size() const { return ends_.empty() ? size() : ends_.back(); }

  /// For Categorical; empty unless the actions are discrete.
  const std::vector<int>& ends() const { return ends_; }

  void to_env(ConstMatrix unit, Matrix action) const {
    if (!ends_.empty()) return from_one_hot(unit, action);
    for (int c = 0; c < unit.cols; ++c) {
      const auto [low, high, centre, radius] = ranges_[c];
      for (int r = 0; r < unit.rows; ++r) {
        action(r, c) = std::min(std::max(centre + unit(r, c) * radius, low), high);
      }
    }
  }

  /// Of the nearest action that is allowed.
  void to_unit(ConstMatrix action, Matrix unit) const;

 private:
  ActionBounds(const std::vector<float>& low, const std::vector<float>& high, bool is_discrete);
  void from_one_hot(ConstMatrix unit, Matrix action) const;

  std::vector<Range> ranges_;
  std::vector<int> ends_;
};

/// Of one agent's action, or of none.
std::vector<float> to_unit(const EnvSpec& spec, std::span<const float> action);

}  // namespace alula
