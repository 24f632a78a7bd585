#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "alula/parameters.h"
#include "alula/policy.h"

namespace alula {

/// How a quadrotor policy flies with one quantity pinned, and the others drawn as in training.
struct RobustnessRow {
  std::string quantity;  // "mass", "thrust", "lag", "delay" or "wind"
  std::string key;       // the task parameter that was pinned, without "env."
  double value = 0;
  bool is_trained = false;  // the value lies within the trained range
  double crash_share = 0;
  double rms_error_m = 0;  // this and the next are NaN if no episode survived
  double action_change = 0;
};

bool has_robustness_table(const Policy& policy);

/// Pushes each quantity up to and past the range that the policy was trained on, with `episodes`
/// per row and the same starts in every row. `changes` apply to all rows, as in `evaluate`.
/// Throws ConfigError unless has_robustness_table(policy).
std::vector<RobustnessRow> measure_robustness(const Policy& policy, int episodes,
                                              std::uint64_t seed = 0,
                                              const Parameters& changes = {});

}  // namespace alula
