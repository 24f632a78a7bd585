#pragma once

#include <functional>

#include "algorithms/learner.h"
#include "alula/detail/bindings.h"
#include "policy/action_bounds.h"
#include "run/staging.h"
#include "run/task_metrics.h"
#include "run/teaching.h"
#include "tasks/env_buffers.h"

namespace alula {

/// Steps the environments for a learner, and keeps track of their episodes.
class Collector {
 public:
  Collector(Env& env, Learner& learner, Teaching& teaching, Staging& staging);

  /// If the environment throws or gives a number that is not finite, nothing of the step is kept
  /// and the next one starts new episodes. `beside` runs while the environment steps.
  void step(const std::function<void()>& beside = {});

  void take_metrics(Metrics& metrics);
  void list_lasting_state(StateList& state);
  void list_passing_state(StateList& state);

 private:
  bool reads_privileged() const { return actor_sees_privileged_ || !problem_.shares_observation; }
  void step_envs_beside(const std::function<void()>& beside);
  float difficulty() const;
  void start_episodes();
  Observations send_observations();
  ConstMatrix for_actor(const std::vector<float>& observation,
                        const std::vector<float>& privileged) const;
  ConstMatrix for_critic(const std::vector<float>& observation,
                         const std::vector<float>& privileged) const;
  Transition transition_from(const Observations& before, ConstMatrix action);
  Matrix by_agent(std::vector<float>& actions) const {
    return {actions.data(), problem_.actor_rows(), problem_.action};
  }
  void add_hindsight();
  void follow_episodes();
  void set_start(int env, bool is_start);

  Env& env_;
  const detail::ReshapedEnv* reshaped_ = dynamic_cast<const detail::ReshapedEnv*>(&env_);
  const EnvSpec& spec_;
  Learner& learner_;
  const Problem& problem_;
  Teaching& teaching_;
  Staging& staging_;
  bool actor_sees_privileged_;
  ActionBounds bounds_;
  Random seeds_;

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
  TaskMetrics episode_metrics_{{{"episode_return"}, {"episode_length"}, {"terminated_share"}}};
  TaskMetrics task_metrics_;
};

}  // namespace alula
