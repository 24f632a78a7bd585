#pragma once

#include "algorithms/agent.h"
#include "data/minibatches.h"

namespace alula {

/// How many of the environments imitate, when there is a teacher. Throws ConfigError if the
/// fraction leaves none of a kind that it asks for.
int count_imitation_envs(const Settings& settings, int envs);

/// The part of PPO that learns from a teacher, in the last `envs` environments. With none of them,
/// it does nothing.
class Imitation {
 public:
  Imitation(Agent& agent, int envs);

  /// Decides who drives for the coming rollout.
  void begin_rollout(std::int64_t updates_so_far);
  bool teacher_drives() const { return teacher_drives_; }

  /// Keeps the teacher's actions for this step, and takes them in place of the student's if due.
  void label(int step, ConstMatrix teacher_action, Matrix action);

  /// Adds the imitation gradient to `d_mean`, which holds PPO's, and returns the weighted loss.
  double add_gradient(const Rollout& rollout, std::span<const Minibatches::Sample> samples,
                      ConstMatrix mean, Matrix d_mean);

  void list_state(StateList& state);

 private:
  double choose_weight(double imitation_norm, double rl_norm);

  Agent& agent_;
  int envs_;
  bool teacher_drives_ = false;
  MatrixBuffer labels_;  // in the rollout's rows
};

}  // namespace alula
