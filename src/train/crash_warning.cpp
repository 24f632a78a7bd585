#include <fmt/format.h>

#include <algorithm>

#include "alula/errors.h"
#include "alula/evaluate.h"
#include "policy/policy_data.h"
#include "tasks/registry.h"

namespace alula {

std::string crash_warning(const Policy& policy) {
  constexpr double kToleratedShare = 0.02;  // the presets stay under 1%
  constexpr int kAffordableSteps = 256'000;
  const PolicyData& data = policy.data();
  const Task* task = data.is_built_in_task ? find_task(data.task) : nullptr;
  if (task == nullptr || !task->steps_to_survive) return "";
  try {
    const int episodes = std::clamp(kAffordableSteps / task->steps_to_survive(data.env), 16, 512);
    const double share = evaluate(policy, episodes).terminated_share;
    if (share <= kToleratedShare) return "";
    return fmt::format(
        "this policy crashes in {:.0f}% of {} simulated episodes; before relying on it, train for "
        "more steps, or check the task's parameters",
        100 * share, episodes);
  } catch (const ConfigError& error) {
    return fmt::format("this policy could not be checked for crashes: {}", error.what());
  }
}

}  // namespace alula
