#pragma once

#include "algorithms/learner.h"
#include "alula/detail/bindings.h"
#include "policy/action_bounds.h"
#include "run/resident_envs.h"
#include "run/staging.h"
#include "run/task_metrics.h"
#include "run/teaching.h"
#include "tasks/env_buffers.h"

namespace alula {

inline bool reads_privileged(const Settings& settings, const Problem& problem) {
  return settings.actor_observation == "privileged" || !problem.shares_observation;
}

/// Takes one group of environments through the stages of a step, and keeps track of their episodes.
class alignas(kCacheLine) Collector {
 public:
  Collector(int group, const EnvSpec& spec, Learner& learner, Random episode_seeds,
            const Teacher& teacher, const std::optional<Policy>& teacher_policy,
            const Backend& backend, std::unique_ptr<ResidentEnvs> resident);

  /// Where the environments write. It counts only once `start_episodes` or `record` is called.
  EnvBuffers& next() { return *next_; }
  void start_episodes();

  // A step, in its order.
  void ask_teacher();
  void act();
  std::span<const float> env_action() const { return env_action_; }
  void step(Env& env, std::int64_t steps);  // unless it is shared with other groups
  /// `own_rewards` are for the metrics, if they differ from those that are learnt from.
  void record(std::span<const float> own_rewards);
  int steps_taken() const { return steps_taken_; }
  void add_hindsight(detail::GoalEnv& with_goals);

  bool is_resident() const { return resident_ != nullptr; }

  /// Call it after the state was written to.
  void finish_restoring();

  void list_lasting_state(StateList& state);
  void list_passing_state(StateList& state);

  Random seeds;
  std::uint64_t episode_seed = 0;  // the last of them
  Teaching teaching;
  Staging staging;
  TaskMetrics episode_metrics{{{"episode_return"}, {"episode_length"}, {"terminated_share"}}};
  TaskMetrics task_metrics;

 private:
  Observations send_observations();
  ConstMatrix for_actor(const std::vector<float>& observation,
                        const std::vector<float>& privileged) const;
  ConstMatrix for_critic(const std::vector<float>& observation,
                         const std::vector<float>& privileged) const;
  ConstMatrix for_actor(const ResidentEnvs::View& view) const {
    return actor_sees_privileged_ ? view.privileged : view.observation;
  }
  static ConstMatrix for_critic(const ResidentEnvs::View& view) {
    return view.privileged.empty() ? view.observation : view.privileged;
  }
  void check_action() const;
  Transition transition();
  Matrix by_agent(std::vector<float>& actions) const {
    return {actions.data(), problem_.actor_rows(), problem_.action};
  }
  void follow_episodes(std::span<const float> rewards);
  void set_start(int env, bool is_start);

  int group_;
  Learner& learner_;
  const Problem& problem_;
  bool actor_sees_privileged_;
  ActionBounds bounds_;
  std::unique_ptr<ResidentEnvs> resident_;  // then the observations and actions below are stale

  std::array<EnvBuffers, 2> outputs_;
  EnvBuffers* now_ = &outputs_.front();
  EnvBuffers* next_ = &outputs_.back();  // becomes now_ only once it has passed its checks
  std::vector<float> action_;
  std::vector<float> env_action_;
  std::vector<float> previous_action_;
  std::vector<Outcome> outcome_;
  std::vector<std::uint8_t> starts_;
  std::vector<std::uint8_t> agent_starts_;
  std::vector<double> episode_return_;
  std::vector<double> episode_length_;

  // Of the step in progress.
  ConstMatrix teacher_action_;
  Observations before_;
  Matrix sent_action_;
  int steps_taken_ = problem_.envs;  // which stays so in the groups of other ranks
};

}  // namespace alula
