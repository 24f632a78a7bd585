#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "alula/evaluate.h"

namespace alula {

/// What becomes of an episode that seems never to end. A run must not be lost to its evaluation.
enum class Endless { kRefused, kCut };

/// Among an Evaluation's metrics if any episode was cut.
inline constexpr const char* kCutShareMetric = "cut_share";

/// As `evaluate`, but it asks `should_stop` before each step, and returns nothing if that says so.
std::optional<Evaluation> evaluate_until(const Policy& policy, Env& env, int episodes,
                                         std::uint64_t seed,
                                         const std::function<bool()>& should_stop,
                                         Endless endless = Endless::kRefused);

/// The built-in task that the policy was trained on, with instances enough for that many episodes.
std::unique_ptr<Env> make_evaluation_task(const Policy& policy, int episodes,
                                          const Parameters& changes = {});

}  // namespace alula
