#include "train/collector.h"

#include <algorithm>

#include "alula/errors.h"
#include "core/float_mode.h"
#include "core/stage_times.h"
#include "kernels/elementwise.h"
#include "train/env_checks.h"
#include "train/own_rewards.h"

namespace alula {

Collector::Collector(Env& env, Agent& agent, Teaching& teaching)
    : env_(env),
      spec_(env.spec()),
      agent_(agent),
      problem_(agent.problem),
      teaching_(teaching),
      actor_sees_privileged_(agent.settings.actor_observation == "privileged"),
      bounds_(spec_.action_low, spec_.action_high),
      seeds_(agent.stream("episodes")),
      now_(env),
      next_(env),
      action_(problem_.actor_rows(), problem_.action),
      env_action_(action_),
      previous_action_(action_),
      outcome_(problem_.envs),
      starts_(problem_.envs),
      agent_starts_(problem_.actor_rows()),
      episode_return_(problem_.envs),
      episode_length_(problem_.envs),
      task_metrics_(spec_.metrics) {}

void Collector::step(Algorithm& algorithm) {
  const InStage environment(Stage::kEnvironment);
  if (agent_.wants_new_episodes) start_episodes(algorithm);
  agent_.wants_new_episodes = true;  // unless the step succeeds

  Situation before = situation();
  {
    const InStage acting(Stage::kActing);
    before.teacher_action = teaching_.label(now_, starts_, previous_action_.view());
    const FloatMode mode = FloatMode::flush_to_zero();
    algorithm.act(before, action_.view());
  }
  if (!kernels::all_finite(action_.flat())) {
    throw TrainingError(
        "the actor's action is not finite; try a lower learning_rate, or "
        "normalize_observations");
  }
  bounds_.to_env(action_.view(), env_action_.view());
  next_.step(env_, env_action_.flat());
  check_step(next_, spec_, agent_.steps);

  agent_.wants_new_episodes = false;
  const InStage recording(Stage::kRecording);
  {
    const FloatMode mode = FloatMode::flush_to_zero();
    algorithm.record(transition_from(before));
  }
  follow_episodes();
  std::swap(now_, next_);
}

void Collector::start_episodes(Algorithm& algorithm) {
  next_.reset(env_, seeds_.bits());
  check_observations(next_, spec_, agent_.steps);
  {
    const FloatMode mode = FloatMode::flush_to_zero();
    algorithm.cut_episodes(situation());
  }
  std::swap(now_, next_);
  for (int env = 0; env < problem_.envs; ++env) set_start(env, true);
}

Situation Collector::situation() const {
  const ConstMatrix previous_action = previous_action_.view();
  return {{for_actor(now_.observation, now_.privileged), previous_action, agent_starts_},
          {for_critic(now_.observation, now_.privileged), previous_action.reshaped(problem_.envs),
           starts_},
          now_.active,
          {}};
}

ConstMatrix Collector::for_actor(const std::vector<float>& observation,
                                 const std::vector<float>& privileged) const {
  return {(actor_sees_privileged_ ? privileged : observation).data(), problem_.actor_rows(),
          problem_.actor_observation};
}

ConstMatrix Collector::for_critic(const std::vector<float>& observation,
                                  const std::vector<float>& privileged) const {
  return {(privileged.empty() ? observation : privileged).data(), problem_.envs,
          problem_.critic_observation};
}

Transition Collector::transition_from(const Situation& before) {
  bool has_any_ended = false;
  for (int env = 0; env < problem_.envs; ++env) {
    Outcome outcome = next_.truncated[env] != 0 ? Outcome::kTruncated : Outcome::kRunning;
    if (next_.terminated[env] != 0) outcome = Outcome::kTerminated;
    if (next_.skipped[env] != 0) outcome = Outcome::kSkipped;
    outcome_[env] = outcome;
    has_any_ended = has_any_ended || next_.has_ended(env);
  }

  // The true successors: the last observations, with the rows that go on filled in.
  const auto successors = [&](const std::vector<float>& current,
                              std::vector<float>& last) -> const std::vector<float>& {
    if (!has_any_ended) return current;
    const std::size_t width = current.size() / problem_.envs;
    for (int env = 0; env < problem_.envs; ++env) {
      if (outcome_[env] != Outcome::kRunning && outcome_[env] != Outcome::kSkipped) continue;
      std::copy_n(current.data() + env * width, width, last.data() + env * width);
    }
    return last;
  };
  const std::vector<float>& observation = successors(next_.observation, next_.final_observation);
  const std::vector<float>& privileged = successors(next_.privileged, next_.final_privileged);
  return {before,
          action_.view(),
          next_.reward,
          outcome_,
          for_actor(observation, privileged),
          for_critic(observation, privileged)};
}

void Collector::follow_episodes() {
  copy(action_.view(), previous_action_.view());
  const std::span<const float> rewards = own_rewards(env_, next_.reward);
  for (int env = 0; env < problem_.envs; ++env) {
    const Outcome outcome = outcome_[env];
    episode_return_[env] += rewards[env];
    episode_length_[env] += 1;
    if (outcome == Outcome::kTerminated || outcome == Outcome::kTruncated) {
      agent_.stats.add(Stat::kEpisodeReturn, episode_return_[env]);
      agent_.stats.add(Stat::kEpisodeLength, episode_length_[env]);
      agent_.stats.add(Stat::kTerminatedShare, outcome == Outcome::kTerminated ? 1 : 0);
      task_metrics_.add_episode(next_, env);
    }
    if (outcome != Outcome::kRunning || starts_[env] != 0)
      set_start(env, outcome != Outcome::kRunning);
  }
}

void Collector::set_start(int env, bool is_start) {
  const int first_row = env * problem_.agents;
  starts_[env] = is_start ? 1 : 0;
  std::fill_n(&agent_starts_[first_row], problem_.agents, starts_[env]);
  if (!is_start) return;
  fill(previous_action_.view().row_range(first_row, problem_.agents), 0);
  episode_return_[env] = 0;
  episode_length_[env] = 0;
}

void Collector::list_state(StateList& state) {
  state.add("seeds", seeds_);
  state.add("observation", now_.observation);
  state.add("privileged", now_.privileged);
  state.add("active", now_.active);
  previous_action_.add_to(state, "previous_action");
  state.add("starts", starts_);
  state.add("agent_starts", agent_starts_);
  state.add("episode_return", episode_return_);
  state.add("episode_length", episode_length_);
  state.add("task_metrics", task_metrics_);
}

}  // namespace alula
