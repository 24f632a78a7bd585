#include "alula/evaluate.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "alula/detail/commands.h"
#include "alula/errors.h"
#include "policy/policy_data.h"
#include "run/evaluation.h"
#include "tasks/registry.h"

namespace alula {

Evaluation evaluate(const Policy& policy, Env& env, int episodes, std::uint64_t seed) {
  return evaluate_until(policy, env, episodes, seed, {}).value_or(Evaluation());
}

Evaluation evaluate(const Policy& policy, int episodes, std::uint64_t seed,
                    const Parameters& changes) {
  return evaluate(policy, *make_evaluation_task(policy, episodes, changes), episodes, seed);
}

std::vector<RobustnessRow> evaluate_robustness(const Policy& policy, int episodes,
                                               std::uint64_t seed, const Parameters& changes) {
  const PolicyData& data = policy.data();
  const Task* task = data.is_built_in_task ? &require_task(data.task) : nullptr;
  if (task == nullptr || !task->stresses) {
    std::string others;
    for (const Task& other : all_tasks()) others += other.stresses ? " " + other.name : "";
    throw ConfigError(fmt::format(
        "this policy's task, '{}', has no robustness table; these have:{}", data.task, others));
  }
  const EnvSpec spec = make_task(data.task, 1, data.env)->spec();
  std::vector<RobustnessRow> rows;
  for (const Stress& stress : task->stresses(data.env)) {
    std::set<double> values;  // rounded: 0.7, not 0.70000001
    for (const double value : stress.values) values.insert(std::round(value * 1e6) / 1e6);
    for (const double value : values) {
      Parameters pinned = changes;
      pinned[stress.parameter] = value;
      const bool is_trained =
          value >= stress.trained.low - 1e-6 && value <= stress.trained.high + 1e-6;
      rows.push_back({stress.quantity, stress.parameter, value, is_trained,
                      evaluate(policy, episodes, seed, pinned)});
      for (const MetricSpec& each : spec.metrics)
        rows.back().evaluation.metrics.emplace(each.name, NAN);
    }
  }
  return rows;
}

std::string detail::crash_warning(const Policy& policy) {
  constexpr double kToleratedShare = 0.02;  // the tasks' default presets stay below it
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
