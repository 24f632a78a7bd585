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

  /// Elements, their square error, and the square norm of PPO's gradient at the actor's output.
  using Errors = std::array<double, 3>;

  /// What the errors of all shards come to.
  struct Weight {
    double loss;
    float factor;  // from an error to its gradient
    bool has_rows;
  };

  // The three stages of its loss. The pointers are to the device's memory.

  /// `d_mean` holds PPO's gradient.
  void measure(const Minibatches& minibatches, ConstMatrix output, Matrix d_mean, Errors* errors);
  static void weigh(const Learner& learner, const Board<Errors>& errors, Weight* weight);
  void add_gradient(const Minibatches& minibatches, const Weight* weight, Matrix d_mean) const;

  void list_state(StateList& state);

 private:
  bool is_used() const { return learner_.problem.imitation_envs > 0; }

  ConstMatrix comparable(ConstMatrix output) const;
  auto error_visitor(const Minibatches& minibatches, Matrix d_mean) const;

  const Learner& learner_;
  const Rollout& rollout_;
  bool teacher_drives_ = false;
  Matrix labels_;  // in the rollout's rows
  Matrix own_;     // in a minibatch's rows
  ConstMatrix compared_;
  float* rl_square_norm_;
};

}  // namespace alula
