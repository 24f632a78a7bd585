#pragma once

#include <span>

#include "alula/env.h"

namespace alula {

/// An Env whose rewards may have been reshaped for learning, as Gymnasium's wrappers do.
class ReshapedEnv : public Env {
 public:
  /// Those of the last step, before they were reshaped.
  virtual std::span<const float> own_rewards() const = 0;
};

/// The rewards that an episode's reported return adds up, given those that the last step wrote.
inline std::span<const float> own_rewards(const Env& env, std::span<const float> written) {
  const auto* reshaped = dynamic_cast<const ReshapedEnv*>(&env);
  return reshaped != nullptr ? reshaped->own_rewards() : written;
}

}  // namespace alula
