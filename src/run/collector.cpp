#include "run/collector.h"

#include <algorithm>

#include "alula/errors.h"
#include "core/float_mode.h"
#include "core/matrix_state.h"
#include "ops/cpu/cpu_device.h"
#include "run/env_checks.h"

namespace alula {

namespace {

/// Where every goal earns the same, as when a block was never touched, there is little to learn.
float weight_of_episode(std::span<const float> hindsight, const Goals& goals) {
  constexpr float kOfUneventful = 0.1F;
  const std::size_t first_reward = goals.size;
  for (std::size_t i = first_reward; i < hindsight.size(); i += first_reward + 1) {
    if (hindsight[i] != hindsight[first_reward]) return 1;
  }
  return kOfUneventful;
}

}  // namespace

Collector::Collector(int group, const EnvSpec& spec, Learner& learner, Random episode_seeds,
                     const Teacher& teacher, const std::optional<Policy>& teacher_policy,
                     const Backend& backend, std::unique_ptr<ResidentEnvs> resident)
    : seeds(episode_seeds),
      teaching(teacher, teacher_policy, spec, learner.problem.imitation_envs),
      staging(backend, learner.problem),
      task_metrics(spec.metrics),
      group_(group),
      learner_(learner),
      problem_(learner.problem),
      actor_sees_privileged_(learner.settings.actor_observation == "privileged"),
      bounds_(spec),
      resident_(std::move(resident)),
      outputs_{EnvBuffers(spec, problem_.envs, reads_privileged(learner.settings, problem_)),
               EnvBuffers(spec, problem_.envs, reads_privileged(learner.settings, problem_))},
      action_(static_cast<std::size_t>(problem_.actor_rows()) * problem_.action),
      env_action_(spec.action_low.size() * problem_.actor_rows()),
      previous_action_(action_),
      outcome_(problem_.envs),
      starts_(problem_.envs),
      agent_starts_(problem_.actor_rows()),
      episode_return_(problem_.envs),
      episode_length_(problem_.envs) {}

void Collector::ask_teacher() {
  if (problem_.imitation_envs == 0) return;
  const InStage acting(learner_.stage_listener, Stage::kActing);
  teacher_action_ = teaching.label(*now_, starts_, by_agent(previous_action_));
}

void Collector::act() {
  before_ = send_observations();
  before_.teacher_action = staging.send(teacher_action_);
  sent_action_ = resident_ ? resident_->action() : staging.send(by_agent(action_));
  {
    const InStage acting(learner_.stage_listener, Stage::kActing);
    const FloatMode mode = FloatMode::flush_to_zero();
    learner_.act(group_, before_, sent_action_);
    if (resident_) return;
    staging.fetch(sent_action_, by_agent(action_));
  }
  check_action();
  bounds_.to_env(by_agent(action_), {env_action_.data(), sent_action_.rows, bounds_.size()});
}

void Collector::check_action() const {
  if (all_finite(action_)) return;
  throw TrainingError(
      "the actor's action is not finite; try a lower learning_rate, or normalize_observations");
}

void Collector::step(Env& env, std::int64_t steps) {
  const InStage environment(learner_.stage_listener, Stage::kEnvironment);
  if (!resident_) {
    next_->step(env, env_action_);
  } else if (resident_->step(*next_, action_)) {
    return;
  } else {
    check_action();
  }
  check_step(*next_, env.spec(), steps);
}

void Collector::record(std::span<const float> own_rewards) {
  {
    const FloatMode mode = FloatMode::flush_to_zero();
    const Transition taken = transition();
    steps_taken_ = taken.counts.steps;
    learner_.record(group_, taken);
  }
  follow_episodes(own_rewards.empty() ? next_->reward : own_rewards);
  std::swap(now_, next_);
  if (resident_) resident_->commit();
}

void Collector::add_hindsight(detail::GoalEnv& with_goals) {
  const int width = problem_.goals.hindsight_size();
  learner_.wants_new_episodes = true;  // if this throws, since episodes would then run together
  for (int env = 0; env < problem_.envs; ++env) {
    if (outcome_[env] != Outcome::kTerminated && outcome_[env] != Outcome::kTruncated) continue;
    const std::vector<float> values = with_goals.hindsight(env);
    if (!all_finite(values)) throw TrainingError("compute_reward gave a reward that is not finite");
    const ConstMatrix steps(values.data(), static_cast<int>(values.size() / width), width);
    const float weight = weight_of_episode(values, problem_.goals);
    for (int step = 0; step < steps.rows; ++step) {
      staging.begin();
      learner_.add_hindsight(env, steps.rows - step, staging.send(steps.row_range(step, 1)),
                             weight);
    }
  }
  learner_.wants_new_episodes = false;
}

void Collector::start_episodes() {
  {
    const FloatMode mode = FloatMode::flush_to_zero();
    learner_.cut_episodes(group_, send_observations());
  }
  std::swap(now_, next_);
  for (int env = 0; env < problem_.envs; ++env) set_start(env, true);
  finish_restoring();
}

void Collector::finish_restoring() {
  if (resident_) resident_->upload(*now_, previous_action_);
}

Observations Collector::send_observations() {
  staging.begin();
  if (resident_) {
    const std::span<const std::uint8_t> starts = staging.send(std::span(starts_));
    return {{for_actor(resident_->now()), resident_->previous_action(), starts},
            {for_critic(resident_->now()), resident_->previous_action(), starts},
            staging.send(std::span(now_->active)),
            {}};
  }
  const ConstMatrix previous_action = by_agent(previous_action_);
  return {staging.send(
              {for_actor(now_->observation, now_->privileged), previous_action, agent_starts_}),
          staging.send({for_critic(now_->observation, now_->privileged),
                        previous_action.reshaped(problem_.envs), starts_}),
          staging.send(std::span(now_->active)),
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

Transition Collector::transition() {
  bool has_any_ended = false;
  for (int env = 0; env < problem_.envs; ++env) {
    Outcome outcome = next_->truncated[env] != 0 ? Outcome::kTruncated : Outcome::kRunning;
    if (next_->terminated[env] != 0) outcome = Outcome::kTerminated;
    if (next_->skipped[env] != 0) outcome = Outcome::kSkipped;
    outcome_[env] = outcome;
    has_any_ended = has_any_ended || next_->has_ended(env);
  }

  Transition taken{before_,
                   sent_action_,
                   staging.send(std::span(next_->reward)),
                   staging.send(std::span(outcome_)),
                   {},
                   {},
                   OutcomeCounts(outcome_)};
  if (resident_) {
    taken.next_actor_observation = for_actor(resident_->successors());
    taken.next_critic_observation = for_critic(resident_->successors());
    return taken;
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
  const std::vector<float>& observation = successors(next_->observation, next_->final_observation);
  const std::vector<float>& privileged = successors(next_->privileged, next_->final_privileged);
  taken.next_actor_observation = staging.send(for_actor(observation, privileged));
  taken.next_critic_observation = staging.send(for_critic(observation, privileged));
  return taken;
}

void Collector::follow_episodes(std::span<const float> rewards) {
  if (!resident_) previous_action_ = action_;
  for (int env = 0; env < problem_.envs; ++env) {
    const Outcome outcome = outcome_[env];
    episode_return_[env] += rewards[env];
    episode_length_[env] += 1;
    if (outcome == Outcome::kTerminated || outcome == Outcome::kTruncated) {
      episode_metrics.add(0, episode_return_[env]);
      episode_metrics.add(1, episode_length_[env]);
      episode_metrics.add(2, outcome == Outcome::kTerminated ? 1 : 0);
      task_metrics.add_episode(*next_, env);
      learner_.note_episode(episode_return_[env], static_cast<int>(episode_length_[env]));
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
  fill(by_agent(previous_action_).row_range(first_row, problem_.agents), 0);
  episode_return_[env] = 0;
  episode_length_[env] = 0;
}

void Collector::list_lasting_state(StateList& state) {
  state.add("stats", episode_metrics);
  state.add("collector.seeds", seeds);
  state.add("collector.task_metrics", task_metrics);
}

void Collector::list_passing_state(StateList& state) {
  if (resident_) resident_->download(*now_, previous_action_);
  state.add("collector.observation", now_->observation);
  state.add("collector.privileged", now_->privileged);
  state.add("collector.active", now_->active);
  add_matrix(state, "collector.previous_action", by_agent(previous_action_));
  state.add("collector.starts", starts_);
  state.add("collector.agent_starts", agent_starts_);
  state.add("collector.episode_return", episode_return_);
  state.add("collector.episode_length", episode_length_);
  state.add("teacher", teaching);
}

}  // namespace alula
