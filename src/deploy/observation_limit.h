#pragma once

#include "policy/policy_data.h"

namespace alula {

/// `observation_limit` is never below this.
inline constexpr float kSmallestObservationLimit = 1e6F;

/// A size of observation elements up to which no sum in the network can overflow a float, so that
/// exported code need only check its input. Throws ConfigError if the weights are absurdly large.
float observation_limit(const PolicyData& data);

}  // namespace alula
