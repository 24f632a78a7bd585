#pragma once

#include "algorithms/algorithm.h"
#include "alula/trainer.h"
#include "nn/action_bounds.h"
#include "tasks/env_buffers.h"
#include "train/task_metrics.h"
#include "train/teaching.h"

namespace alula {

/// Steps the environments for an algorithm, and keeps track of their episodes.
class Collector {
 public:
  Collector(Env& env, Agent& agent, Teaching& teaching);

  /// If the environment throws or gives a number that is not finite, nothing of the step is kept
  /// and the next one starts new episodes.
  void step(Algorithm& algorithm);

  void take_task_metrics(Metrics& metrics) { task_metrics_.take("task/", metrics); }
  void list_state(StateList& state);

 private:
  void start_episodes(Algorithm& algorithm);
  Situation situation() const;
  ConstMatrix for_actor(const std::vector<float>& observation,
                        const std::vector<float>& privileged) const;
  ConstMatrix for_critic(const std::vector<float>& observation,
                         const std::vector<float>& privileged) const;
  Transition transition_from(const Situation& before);
  void follow_episodes();
  void set_start(int env, bool is_start);

  Env& env_;
  const EnvSpec& spec_;
  Agent& agent_;
  const Problem& problem_;
  Teaching& teaching_;
  bool actor_sees_privileged_;
  ActionBounds bounds_;
  Random seeds_;

  EnvBuffers now_;
  EnvBuffers next_;  // becomes now_ only once it has passed its checks
  MatrixBuffer action_;
  MatrixBuffer env_action_;
  MatrixBuffer previous_action_;
  Buffer<Outcome> outcome_;
  Buffer<std::uint8_t> starts_;
  Buffer<std::uint8_t> agent_starts_;
  Buffer<double> episode_return_;
  Buffer<double> episode_length_;
  TaskMetrics task_metrics_;
};

}  // namespace alula
