#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "alula/env.h"
#include "alula/policy.h"

namespace alula {

struct Evaluation {
  std::vector<double> returns;  ///< One per episode.
  std::vector<std::int64_t> lengths;
  double mean_return = 0;
  double std_return = 0;
  double mean_length = 0;
  double terminated_share = 0;  ///< Of episodes that the task ended before its time limit.
  std::map<std::string, double> metrics;  ///< The task's own figures, where any episode gave one.
};

/// Runs whole episodes with the policy's best actions. Each instance of `env` gets its share of
/// them beforehand, so short episodes are not favoured. Throws ConfigError if the two do not fit.
Evaluation evaluate(const Policy& policy, Env& env, int episodes, std::uint64_t seed = 0);

/// The same on the built-in task that the policy was trained on, with `changes` to its parameters.
Evaluation evaluate(const Policy& policy, int episodes, std::uint64_t seed = 0,
                    const Parameters& changes = {});

/// How a policy does with one parameter of its task pinned, and the others drawn as in training.
struct RobustnessRow {
  std::string quantity;   ///< For people, such as "mass".
  std::string parameter;  ///< Such as "mass_scale", whose key is "env.mass_scale".
  double value = 0;
  bool in_trained_range = false;
  Evaluation evaluation;  ///< With all of the task's metrics: NaN where no episode gave one.
};

/// Pushes each quantity up to and past the range that the policy was trained on, with the same
/// starts in every row. Throws ConfigError for a task that has no such quantities.
std::vector<RobustnessRow> evaluate_robustness(const Policy& policy, int episodes,
                                               std::uint64_t seed = 0,
                                               const Parameters& changes = {});

}  // namespace alula
