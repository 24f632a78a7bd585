#include "run/evaluation.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "alula/detail/bindings.h"
#include "alula/errors.h"
#include "core/moments.h"
#include "run/env_checks.h"
#include "run/task_metrics.h"
#include "tasks/registry.h"

namespace alula {
namespace {

std::int64_t longest_episode(const Env& env, Endless endless) {
  constexpr std::int64_t kMostSteps = 1'000'000;
  constexpr int kMostSharers = 10;
  if (is_built_in(env)) return std::numeric_limits<std::int64_t>::max();
  return endless == Endless::kCut ? kMostSteps / std::min(env.size(), kMostSharers) : kMostSteps;
}

/// Counts episodes. Instance i plays the episodes i, i + n, i + 2 n, … and no others.
class Tally {
 public:
  Tally(const Env& env, int episodes, Endless endless)
      : endless_(endless),
        longest_(longest_episode(env, endless)),
        current_(env.size()),
        remaining_(episodes),
        task_metrics_(env.spec().metrics) {
    for (std::size_t i = 0; i < current_.size(); ++i) current_[i] = i;
    result_.returns.resize(episodes);
    result_.lengths.resize(episodes);
  }

  bool is_complete() const { return remaining_ == 0; }

  void add_step(const EnvBuffers& output, std::size_t env) {
    const std::size_t episode = current_[env];
    if (episode >= result_.returns.size() || output.skipped[env] != 0) return;
    result_.returns[episode] += output.reward[env];
    result_.lengths[episode] += 1;
    if (!output.has_ended(env)) {
      if (result_.lengths[episode] >= longest_) cut(env);
      return;
    }
    terminated_ += output.terminated[env] != 0 ? 1 : 0;
    task_metrics_.add_episode(output, env);
    current_[env] += current_.size();
    --remaining_;
  }

  Evaluation finish() {
    // An episode after one that was cut has not been played.
    for (std::size_t i = result_.lengths.size(); i-- > 0;) {
      if (result_.lengths[i] == 0)
        result_.returns.erase(result_.returns.begin() + std::ptrdiff_t(i));
    }
    std::erase(result_.lengths, 0);
    Moments returns;
    Moments lengths;
    for (const double value : result_.returns) returns.add(value);
    for (const std::int64_t value : result_.lengths) lengths.add(static_cast<double>(value));
    result_.mean_return = returns.mean();
    result_.std_return = std::sqrt(returns.variance());
    result_.mean_length = lengths.mean();
    result_.terminated_share = terminated_ / returns.count();
    task_metrics_.take("", result_.metrics);
    if (cut_ > 0) result_.metrics[kCutShareMetric] = cut_ / returns.count();
    return std::move(result_);
  }

 private:
  /// An instance cannot be reset alone, so it plays no more.
  void cut(std::size_t env) {
    if (endless_ == Endless::kRefused) {
      throw ConfigError(
          "an episode of the evaluation has not ended after a million steps; give the environment "
          "a time limit");
    }
    ++cut_;
    for (; current_[env] < result_.returns.size(); current_[env] += current_.size()) --remaining_;
  }

  Endless endless_;
  std::int64_t longest_;
  std::vector<std::size_t> current_;
  int remaining_;
  int terminated_ = 0;
  int cut_ = 0;
  TaskMetrics task_metrics_;
  Evaluation result_;
};

void check_episodes(int episodes) {
  constexpr int kMostEpisodes = 1 << 24;
  if (episodes >= 1 && episodes <= kMostEpisodes) return;
  throw ConfigError(
      fmt::format("episodes must be between 1 and {}, not {}", kMostEpisodes, episodes));
}

}  // namespace

std::optional<Evaluation> evaluate_until(const Policy& policy, Env& env, int episodes,
                                         std::uint64_t seed,
                                         const std::function<bool()>& should_stop,
                                         Endless endless) {
  const EnvSpec& spec = env.spec();
  check_episodes(episodes);
  check_spec(env);
  check_fit(policy.data(), spec, "the policy");

  const auto* reshaped = dynamic_cast<const detail::ReshapedEnv*>(&env);
  Tally tally(env, episodes, endless);
  EnvBuffers output(env, policy.data().sees_privileged || !is_built_in(env));
  PolicyState state(policy, env.size() * spec.agents);
  std::vector<float> action(output.active.size() * policy.action_size());
  output.reset(env, Random(seed, "evaluation episodes").bits());
  check_observations(output, spec, 0);
  for (std::int64_t step = 0; !tally.is_complete(); ++step) {
    if (should_stop && should_stop()) return std::nullopt;
    policy.act(policy.data().sees_privileged ? output.privileged : output.observation, action,
               state);
    output.step(env, action);
    if (reshaped != nullptr) std::ranges::copy(reshaped->own_rewards(), output.reward.begin());
    check_step(output, spec, step);
    for (int i = 0; i < env.size(); ++i) {
      tally.add_step(output, i);
      if (!output.has_ended(i) && output.skipped[i] == 0) continue;
      for (int agent = 0; agent < spec.agents; ++agent) state.reset(i * spec.agents + agent);
    }
  }
  return tally.finish();
}

std::unique_ptr<Env> make_evaluation_task(const Policy& policy, int episodes,
                                          const Parameters& changes) {
  constexpr int kMostInstances = 128;
  const PolicyData& data = policy.data();
  check_episodes(episodes);
  if (!data.is_built_in_task) {
    throw ConfigError("this policy was not trained on a built-in task; pass its environment");
  }
  const int count = ceil_div(episodes, ceil_div(episodes, kMostInstances));
  const Task& task = require_task(data.task);
  const Parameters changed = overlay(data.env, changes);
  return task.make_as_trained ? task.make_as_trained(count, changed, data.env)
                              : task.make(count, changed, TaskMode::kEvaluation);
}

}  // namespace alula
