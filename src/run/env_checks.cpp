#include "run/env_checks.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <set>

#include "alula/errors.h"
#include "ops/cpu/cpu_device.h"
#include "policy/action_bounds.h"

namespace alula {
namespace {

/// Some simulators write the largest float where they mean no bound.
constexpr float kLargestBound = 1e30F;

void require(bool condition, const std::string& what) {
  if (!condition) throw ConfigError("the environment " + what);
}

void check_action(const EnvSpec& spec) {
  const std::size_t size = spec.action_low.size();
  require(size > 0 && size == spec.action_high.size(),
          "needs action_low and action_high, with one bound each for every element of the action");
  require(spec.rest_action.empty() || spec.rest_action.size() == size,
          "needs as many elements in rest_action as in action_low, or none");
  for (std::size_t i = 0; i < size; ++i) {
    const float low = spec.action_low[i];
    const float high = spec.action_high[i];
    require(-kLargestBound < low && low <= high && high < kLargestBound,
            fmt::format("bounds action element {} by [{}, {}]; give it the finite range that it "
                        "really has",
                        i, low, high));
    require(spec.rest_action.empty() || (low <= spec.rest_action[i] && spec.rest_action[i] <= high),
            fmt::format("has element {} of rest_action outside its bounds", i));
  }
  if (!spec.discrete_actions) return;
  const std::string flaw = ActionBounds::discrete_flaw(spec.action_low, spec.action_high);
  require(flaw.empty(), "has discrete actions, but " + flaw);
}

/// Checks the rows that `is_read` picks, of an array with one row per environment.
template <class IsRead>
void check_finite(const std::vector<float>& values, std::size_t envs, const char* what,
                  const std::vector<std::string>& names, std::int64_t step, const IsRead& is_read) {
  if (all_finite(values)) return;
  const std::size_t width = values.size() / envs;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (std::isfinite(values[i]) || !is_read(i / width)) continue;
    const std::size_t element = i % width;
    throw TrainingError(fmt::format(
        "environment {} gave {} at step {}, in element {}{} of its {}", i / width,
        std::isnan(values[i]) ? "NaN" : "infinity", step, element,
        names.empty() ? "" : fmt::format(" ({})", names[element % names.size()]), what));
  }
}

}  // namespace

void check_spec(const Env& env) {
  const EnvSpec& spec = env.spec();
  require(env.size() > 0 && spec.agents > 0, "needs at least one instance and one agent");
  require(spec.observation_size > 0, "needs an observation_size above 0");
  require(spec.privileged_size >= 0, "has a negative privileged_size");
  require(std::isfinite(spec.control_rate_hz) && spec.control_rate_hz >= 0,
          "needs a control_rate_hz that is finite and not negative");
  check_action(spec);
  const auto check_names = [](const char* key, const auto& names, std::size_t size) {
    require(names.empty() || names.size() == size,
            fmt::format("has {} {} for {} elements", names.size(), key, size));
  };
  check_names("observation_names", spec.observation_names, spec.observation_size);
  check_names("privileged_names", spec.privileged_names, spec.privileged_size);
  check_names("action_names", spec.action_names, spec.action_low.size());
  std::set<std::string> metrics;
  for (const MetricSpec& metric : spec.metrics) {
    require(!metric.name.empty() && metrics.insert(metric.name).second,
            fmt::format("needs a name of its own for each metric, but has '{}'", metric.name));
  }
}

std::string doubt_about_bounds(const EnvSpec& spec) {
  constexpr float kWidestReal = 1e6F;
  for (std::size_t i = 0; i < spec.action_low.size(); ++i) {
    if (spec.action_high[i] - spec.action_low[i] < kWidestReal) continue;
    return fmt::format(
        "action element {} goes from {:g} to {:g}, which seem to be no real bounds; the agent "
        "explores that whole range, so give it the one that makes sense for the task",
        i, spec.action_low[i], spec.action_high[i]);
  }
  return {};
}

void check_fit(const PolicyData& policy, const EnvSpec& spec, const char* role) {
  if (policy.sees_privileged && spec.agents > 1) {
    throw ConfigError(fmt::format(
        "{} reads the privileged observation, which several agents cannot act on", role));
  }
  const int offered = policy.sees_privileged ? spec.privileged_size : spec.observation_size;
  if (policy.observation_size() != offered) {
    throw ConfigError(fmt::format("{} takes {} observation of {} elements, but the task's has {}",
                                  role, policy.sees_privileged ? "a privileged" : "an",
                                  policy.observation_size(), offered));
  }
  if (policy.is_discrete() != spec.discrete_actions) {
    throw ConfigError(fmt::format("{} has {} actions, unlike the task", role,
                                  policy.is_discrete() ? "discrete" : "continuous"));
  }
  if (policy.action_low != spec.action_low || policy.action_high != spec.action_high) {
    throw ConfigError(fmt::format("{} has actions from {} to {}, but the task's go from {} to {}",
                                  role, policy.action_low, policy.action_high, spec.action_low,
                                  spec.action_high));
  }
}

void check_observations(const EnvBuffers& output, const EnvSpec& spec, std::int64_t step) {
  const std::size_t envs = output.reward.size();
  const auto all = [](std::size_t /*env*/) { return true; };
  check_finite(output.observation, envs, "observation", spec.observation_names, step, all);
  check_finite(output.privileged, envs, "privileged observation", spec.privileged_names, step, all);
}

void check_step(const EnvBuffers& output, const EnvSpec& spec, std::int64_t step) {
  check_observations(output, spec, step);
  const std::size_t envs = output.reward.size();
  check_finite(output.reward, envs, "reward", {}, step,
               [&](std::size_t env) { return output.skipped[env] == 0; });

  const auto ended = [&](std::size_t env) {
    return output.skipped[env] == 0 && output.has_ended(env);
  };
  for (std::size_t env = 0; env < envs; ++env) {
    if (!ended(env)) continue;
    check_finite(output.final_observation, envs, "last observation", spec.observation_names, step,
                 ended);
    check_finite(output.final_privileged, envs, "last privileged observation",
                 spec.privileged_names, step, ended);
    return;
  }
}

}  // namespace alula
