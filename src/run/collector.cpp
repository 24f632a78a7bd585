#include "run/collector.h"

#include <algorithm>

#include "alula/errors.h"
#include "core/float_mode.h"
#include "core/matrix_state.h"
#include "ops/cpu/cpu_device.h"
#include "os/parallel.h"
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

Collector::Collector(Env& env, Learner& learner, Teaching& teaching, Staging& staging)
    : env_(env),
      spec_(env.spec()),
      learner_(learner),
      problem_(learner.problem),
      teaching_(teaching),
      staging_(staging),
      actor_sees_privileged_(learner.settings.actor_observation == "privileged"),
      bounds_(spec_),
      seeds_(learner.stream("episodes")),
      outputs_{EnvBuffers(env, reads_privileged()), EnvBuffers(env, reads_privileged())},
      action_(static_cast<std::size_t>(problem_.actor_rows()) * problem_.action),
      env_action_(spec_.action_low.size() * problem_.actor_rows()),
      previous_action_(action_),
      outcome_(problem_.envs),
      starts_(problem_.envs),
      agent_starts_(problem_.actor_rows()),
      episode_return_(problem_.envs),
      episode_length_(problem_.envs),
      task_metrics_(spec_.metrics) {}

void Collector::step(const std::function<void()>& beside) {
  const InStage environment(learner_.stage_listener, Stage::kEnvironment);
  if (problem_.derivative != nullptr) problem_.derivative->set_difficulty(difficulty());
  if (learner_.wants_new_episodes) start_episodes();
  learner_.wants_new_episodes = true;  // unless the step succeeds

  Observations before = send_observations();
  const Matrix action = staging_.send(by_agent(action_));
  {
    const InStage acting(learner_.stage_listener, Stage::kActing);
    before.teacher_action =
        staging_.send(teaching_.label(*now_, starts_, by_agent(previous_action_)));
    const FloatMode mode = FloatMode::flush_to_zero();
    learner_.act(before, action);
    staging_.fetch(action, by_agent(action_));
  }
  if (!all_finite(action_)) {
    throw TrainingError(
        "the actor's action is not finite; try a lower learning_rate, or "
        "normalize_observations");
  }
  bounds_.to_env(by_agent(action_), {env_action_.data(), action.rows, bounds_.size()});
  beside ? step_envs_beside(beside) : next_->step(env_, env_action_);
  check_step(*next_, spec_, learner_.steps);

  learner_.wants_new_episodes = false;
  const InStage recording(learner_.stage_listener, Stage::kRecording);
  {
    const FloatMode mode = FloatMode::flush_to_zero();
    learner_.record(transition_from(before, action));
  }
  follow_episodes();
  std::swap(now_, next_);
  if (problem_.goals.count > 0) add_hindsight();
}

void Collector::add_hindsight() {
  const int width = problem_.goals.hindsight_size();
  learner_.wants_new_episodes = true;  // if this throws, since episodes would then run together
  for (int env = 0; env < problem_.envs; ++env) {
    if (outcome_[env] != Outcome::kTerminated && outcome_[env] != Outcome::kTruncated) continue;
    const std::vector<float> values = dynamic_cast<detail::GoalEnv&>(env_).hindsight(env);
    if (!all_finite(values)) throw TrainingError("compute_reward gave a reward that is not finite");
    const ConstMatrix steps(values.data(), static_cast<int>(values.size() / width), width);
    const float weight = weight_of_episode(values, problem_.goals);
    for (int step = 0; step < steps.rows; ++step) {
      staging_.begin();
      learner_.add_hindsight(env, steps.rows - step, staging_.send(steps.row_range(step, 1)),
                             weight);
    }
  }
  learner_.wants_new_episodes = false;
}

void Collector::step_envs_beside(const std::function<void()>& beside) {
  const InStage waiting(learner_.stage_listener, Stage::kNone);
  const auto step_envs = [this] {
    const InStage environment(learner_.stage_listener, Stage::kEnvironment);
    next_->step(env_, env_action_);
  };
  run_beside(step_envs, beside);
}

float Collector::difficulty() const {
  const Settings& settings = learner_.settings;
  const double rising = settings.curriculum_share * static_cast<double>(settings.steps);
  const auto done = static_cast<double>(learner_.steps);
  return done < rising ? static_cast<float>(done / rising) : 1;
}

void Collector::start_episodes() {
  next_->reset(env_, seeds_.bits());
  check_observations(*next_, spec_, learner_.steps);
  {
    const FloatMode mode = FloatMode::flush_to_zero();
    learner_.cut_episodes(send_observations());
  }
  std::swap(now_, next_);
  for (int env = 0; env < problem_.envs; ++env) set_start(env, true);
}

Observations Collector::send_observations() {
  const ConstMatrix previous_action = by_agent(previous_action_);
  staging_.begin();
  return {staging_.send(
              {for_actor(now_->observation, now_->privileged), previous_action, agent_starts_}),
          staging_.send({for_critic(now_->observation, now_->privileged),
                         previous_action.reshaped(problem_.envs), starts_}),
          staging_.send(std::span(now_->active)),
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

Transition Collector::transition_from(const Observations& before, ConstMatrix action) {
  bool has_any_ended = false;
  for (int env = 0; env < problem_.envs; ++env) {
    Outcome outcome = next_->truncated[env] != 0 ? Outcome::kTruncated : Outcome::kRunning;
    if (next_->terminated[env] != 0) outcome = Outcome::kTerminated;
    if (next_->skipped[env] != 0) outcome = Outcome::kSkipped;
    outcome_[env] = outcome;
    has_any_ended = has_any_ended || next_->has_ended(env);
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
  return {before,
          action,
          staging_.send(std::span(next_->reward)),
          staging_.send(std::span(outcome_)),
          staging_.send(for_actor(observation, privileged)),
          staging_.send(for_critic(observation, privileged)),
          OutcomeCounts(outcome_)};
}

void Collector::follow_episodes() {
  previous_action_ = action_;
  const std::span<const float> rewards =
      reshaped_ != nullptr ? reshaped_->own_rewards() : next_->reward;
  for (int env = 0; env < problem_.envs; ++env) {
    const Outcome outcome = outcome_[env];
    episode_return_[env] += rewards[env];
    episode_length_[env] += 1;
    if (outcome == Outcome::kTerminated || outcome == Outcome::kTruncated) {
      episode_metrics_.add(0, episode_return_[env]);
      episode_metrics_.add(1, episode_length_[env]);
      episode_metrics_.add(2, outcome == Outcome::kTerminated ? 1 : 0);
      task_metrics_.add_episode(*next_, env);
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

void Collector::take_metrics(Metrics& metrics) {
  episode_metrics_.take("", metrics);
  task_metrics_.take("task/", metrics);
}

void Collector::list_lasting_state(StateList& state) {
  state.add("stats", episode_metrics_);
  state.add("collector.seeds", seeds_);
  state.add("collector.task_metrics", task_metrics_);
}

void Collector::list_passing_state(StateList& state) {
  state.add("collector.observation", now_->observation);
  state.add("collector.privileged", now_->privileged);
  state.add("collector.active", now_->active);
  add_matrix(state, "collector.previous_action", by_agent(previous_action_));
  state.add("collector.starts", starts_);
  state.add("collector.agent_starts", agent_starts_);
  state.add("collector.episode_return", episode_return_);
  state.add("collector.episode_length", episode_length_);
}

}  // namespace alula
