#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "alula/policy.h"
#include "policy/policy_data.h"

// What export_c computes from a policy, and puts into the templates.

namespace alula {

/// A policy's network as the pieces of C that templates/policy.c.in puts around arithmetic.c.in.
struct CNetwork {
  std::vector<float> constants;
  std::string constants_text;
  std::string scratch_text;  // declarations
  std::string layers_text;   // statements
  std::int64_t scratch_floats = 0;
};

/// Where the layers' results lie. Static memory spares the stack, and serves one call at a time.
enum class ScratchMemory { kStack, kStatic };

CNetwork translate_network(const PolicyData& data, ScratchMemory scratch);

/// `observation_limit` is never below this.
inline constexpr float kSmallestObservationLimit = 1e6F;

/// A size of observation elements up to which no sum in the network can overflow a float, so that
/// exported code need only check its input. Throws ConfigError if the weights are absurdly large.
float observation_limit(const PolicyData& data);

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
