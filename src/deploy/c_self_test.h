#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "alula/policy.h"

namespace alula {

/// A few steps of the policy itself, for the exported self-test to replay.
struct Recording {
  int steps = 0;
  int reset_before = 0;
  std::vector<float> observations;
  std::vector<float> actions;
  std::vector<float> tolerances;  // per action element
};

/// Draws the same observations every time, none larger than `limit`.
Recording record_steps(const Policy& policy, float limit);

/// What checksum() in templates/policy.c.in computes.
std::uint32_t checksum_of(std::span<const float> constants);

}  // namespace alula
