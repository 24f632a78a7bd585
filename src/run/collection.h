#pragma once

#include <deque>
#include <memory>

#include "run/collector.h"

namespace alula {

/// Steps the environments for a learner, with a Collector for each group of them.
class Collection {
 public:
  /// `envs` has one for each group, which then step side by side, or one for all. `residents`
  /// has one for each of them or none.
  Collection(std::vector<std::shared_ptr<Env>> envs, Learner& learner, const Teacher& teacher,
             const std::optional<Policy>& teacher_policy, const Backend& backend,
             std::vector<std::unique_ptr<ResidentEnvs>> residents);

  /// Takes one step in every environment, or a few if that does not pass the `goal` of steps. If an
  /// environment throws or gives a number that is not finite, none of them is kept and the next
  /// call starts new episodes. `beside` runs while the environment steps.
  void step(std::int64_t goal, const std::function<void()>& beside = {});

  const std::vector<std::shared_ptr<Env>>& envs() const { return envs_; }
  const Teaching& teaching() const { return collectors_.front().teaching; }
  Staging& staging() { return collectors_.front().staging; }

  void finish_restoring();
  void take_metrics(Metrics& metrics);
  void list_lasting_state(StateList& state);
  void list_passing_state(StateList& state);

 private:
  template <class Task>
  void each(const Task& task);
  void set_difficulty(int group, std::int64_t steps) const;
  void start_episodes();
  void step_together(const std::function<void()>& beside);
  void step_apart(std::int64_t goal);
  void step_own_env(int group, std::int64_t steps, const std::function<void()>& beside);
  void end_steps(int count);
  void step_shared_env();
  void deal_out_shared_output();
  std::span<const float> own_rewards(int group) const;

  std::vector<std::shared_ptr<Env>> envs_;
  const detail::ReshapedEnv* reshaped_;
  Learner& learner_;
  std::deque<Collector> collectors_;

  // Where the groups share one Env.
  std::optional<EnvBuffers> shared_output_;
  std::vector<float> shared_action_;
};

}  // namespace alula
