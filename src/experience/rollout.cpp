#include "experience/rollout.h"

#include <algorithm>
#include <limits>

#include "core/matrix_state.h"
#include "core/moments.h"

namespace alula {

Rollout::Rollout(const Problem& problem, int step_count, Arena& memory)
    : envs(problem.envs),
      agents(problem.agents),
      steps(step_count),
      size(rows_of(steps, envs)),
      action(memory.charge(Arena::kRollout).matrix(1.0 * steps * envs * agents, problem.action)),
      mean(memory.matrix(action.rows, problem.action)),
      active(memory.array<std::uint8_t>(action.rows)),
      outcome(memory.array<Outcome>(size)),
      reward(memory.array<float>(size)),
      value(memory.array<float>(size)),
      final_value(memory.array<float>(size)),
      advantage(memory.array<float>(size)),
      value_target(memory.array<float>(size)),
      log_std(memory.array<float>(problem.action)) {}

void Rollout::store(Device& device, int step, const Transition& transition) const {
  const auto append = [&](auto from, auto all) {
    device.for_ranges(std::ssize(from), [from, to = &all[step * from.size()]](int begin, int end) {
      std::copy(from.begin() + begin, from.begin() + end, to + begin);
    });
  };
  append(transition.reward, reward);
  append(transition.outcome, outcome);
  append(transition.before.active, active);
}

void Rollout::cut_episodes(Device& device, int step, const float* next_value) const {
  device.for_each(envs, [=, all = *this](int env) {
    const int i = step * all.envs + env;
    if (all.outcome[i] != Outcome::kRunning) return;
    all.outcome[i] = Outcome::kRestarted;
    all.final_value[i] = next_value[env];
  });
}

// δ = r + γ V′ − V,  A = δ + γ λ A′. The trace stops wherever an episode does.
void Rollout::compute_advantages(Device& device, const AdvantageOptions& options,
                                 const float* reward_factor) const {
  const auto gamma = static_cast<float>(options.gamma);
  const auto decay = static_cast<float>(options.gamma * options.lambda);
  device.for_ranges(envs, [=, all = *this](int begin, int end) {
    for (int first = all.size - all.envs; first >= 0; first -= all.envs) {
      for (int i = first + begin; i < first + end; ++i) {
        const int next = i + all.envs;
        float estimate = *reward_factor * all.reward[i] - all.value[i];
        if (all.outcome[i] == Outcome::kRunning && next < all.size) {
          estimate += gamma * all.value[next] + decay * all.advantage[next];
        } else if (options.bootstraps(all.outcome[i])) {
          estimate += gamma * all.final_value[i];
        }
        all.advantage[i] = all.outcome[i] == Outcome::kSkipped ? 0 : estimate;
        all.value_target[i] = all.value[i] + all.advantage[i];
      }
    }
  });
}

void Rollout::measure_fit(Device& device, Fit* fit) const {
  device.sum(size, fit, [all = *this](int i, Fit& sums) {
    if (all.outcome[i] == Outcome::kSkipped) return;
    sums[0].add(all.advantage[i]);
    sums[1].add(all.value_target[i]);
  });
}

ALULA_ON_DEVICE double Rollout::explained_variance(const Fit& fit) {
  const auto& [error, target] = fit;
  if (target.variance() == 0) return std::numeric_limits<double>::quiet_NaN();
  return 1 - error.variance() / target.variance();
}

void Rollout::list_state(StateList& state) {
  add_matrix(state, "action", action);
  add_matrix(state, "mean", mean);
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
