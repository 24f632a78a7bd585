#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "alula/evaluate.h"

namespace alula {

/// As `evaluate`, but it asks `should_stop` before each step, and returns nothing if that says so.
std::optional<Evaluation> evaluate_until(const Policy& policy, Env& env, int episodes,
                                         std::uint64_t seed,
                                         const std::function<bool()>& should_stop);

/// The built-in task that the policy was trained on, with instances enough for that many episodes.
std::unique_ptr<Env> make_evaluation_task(const Policy& policy, int episodes,
                                          const Parameters& changes = {});

}  // namespace alula
