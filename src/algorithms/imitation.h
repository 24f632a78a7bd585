#pragma once

#include "algorithms/learner.h"
#include "experience/minibatches.h"

namespace alula {

/// The part of PPO that learns from a teacher. Without imitation environments it does nothing.
class Imitation {
 public:
  Imitation(const Learner& learner, const Rollout& rollout, int max_samples, Arena& memory);

  /// Decides who drives for the coming rollout.
  void begin_rollout();
  bool teacher_drives() const { return teacher_drives_; }

  /// Keeps the teacher's actions for this step, and takes them in place of the student's if due.
  void label(int step, ConstMatrix teacher_action, Matrix action);

  /// Adds the imitation gradient to `d_mean`, which holds PPO's, and the loss to the actor's
  /// update.
  void add_loss(const Minibatches& minibatches, ConstMatrix output, Matrix d_mean);

  void list_state(StateList& state);

 private:
  struct Numbers {
    float rl_square_norm;
    float factor;  // from an error to its gradient
  };

  bool is_used() const { return learner_.problem.imitation_envs > 0; }

  ConstMatrix comparable(ConstMatrix output) const;

  const Learner& learner_;
  const Rollout& rollout_;
  bool teacher_drives_ = false;
  Matrix labels_;  // in the rollout's rows
  Matrix own_;     // in a minibatch's rows
  Numbers* numbers_;
};

}  // namespace alula
