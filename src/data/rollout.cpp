#include "data/rollout.h"

#include <algorithm>
#include <limits>

#include "core/moments.h"

namespace alula {

RecordedInputs::RecordedInputs(int rows_per_step, int steps, int chunks, int input_size,
                               int memory_size)
    : input(rows_per_step * steps, input_size),
      starts(input.rows()),
      memory(rows_per_step * chunks, memory_size) {}

void RecordedInputs::list_state(StateList& state) {
  input.add_to(state, "input");
  state.add("starts", starts);
  memory.add_to(state, "memory");
}

Rollout::Rollout(const Problem& problem, int step_count)
    : envs(problem.envs),
      steps(step_count),
      action(steps * problem.actor_rows(), problem.action),
      mean(action.rows(), problem.action),
      active(action.rows()),
      outcome(static_cast<std::size_t>(steps) * envs),
      reward(outcome.size()),
      value(outcome.size()),
      final_value(outcome.size()),
      advantage(outcome.size()),
      value_target(outcome.size()),
      log_std(problem.action) {}

void Rollout::store(int step, const Transition& transition) {
  const auto append = [step](auto from, auto& to) {
    std::copy(from.begin(), from.end(), &to[step * from.size()]);
  };
  append(transition.reward, reward);
  append(transition.outcome, outcome);
  append(transition.before.active, active);
}

void Rollout::cut_episodes(int step, std::span<const float> next_value) {
  for (int env = 0; env < envs; ++env) {
    const std::size_t i = static_cast<std::size_t>(step) * envs + env;
    if (outcome[i] != Outcome::kRunning) continue;
    outcome[i] = Outcome::kRestarted;
    final_value[i] = next_value[env];
  }
}

// δ = r + γ V′ − V,  A = δ + γ λ A′. The trace stops wherever an episode does.
void Rollout::compute_advantages(const AdvantageOptions& options, float reward_factor) {
  const auto gamma = static_cast<float>(options.gamma);
  const auto decay = static_cast<float>(options.gamma * options.lambda);
  for (std::size_t i = outcome.size(); i-- > 0;) {
    const std::size_t next = i + envs;
    float estimate = reward_factor * reward[i] - value[i];
    if (outcome[i] == Outcome::kRunning && next < outcome.size()) {
      estimate += gamma * value[next] + decay * advantage[next];
    } else if (options.bootstraps(outcome[i])) {
      estimate += gamma * final_value[i];
    }
    advantage[i] = outcome[i] == Outcome::kSkipped ? 0 : estimate;
    value_target[i] = value[i] + advantage[i];
  }
}

double Rollout::explained_variance() const {
  Moments error;
  Moments target;
  for (std::size_t i = 0; i < outcome.size(); ++i) {
    if (outcome[i] == Outcome::kSkipped) continue;
    error.add(advantage[i]);
    target.add(value_target[i]);
  }
  if (target.variance() == 0) return std::numeric_limits<double>::quiet_NaN();
  return 1 - error.variance() / target.variance();
}

void Rollout::list_state(StateList& state) {
  action.add_to(state, "action");
  mean.add_to(state, "mean");
  state.add("active", active);
  state.add("outcome", std::span(reinterpret_cast<std::uint8_t*>(outcome.data()), outcome.size()));
  state.require_range(0, static_cast<int>(Outcome::kSkipped));
  state.add("reward", reward);
  state.add("value", value);
  state.add("final_value", final_value);
  state.add("advantage", advantage);
  state.add("value_target", value_target);
  state.add("log_std", log_std);
}

}  // namespace alula
