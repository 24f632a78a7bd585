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

}  // namespace alula
