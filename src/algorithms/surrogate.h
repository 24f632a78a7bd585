#pragma once

#include "config/settings.h"
#include "data/minibatches.h"

namespace alula {

/// PPO's loss for a Gaussian policy whose log std does not depend on the state: the clipped
/// surrogate and the entropy bonus. The agents of one step are one joint action.
class Surrogate {
 public:
  using Samples = std::span<const Minibatches::Sample>;

  struct Result {
    double loss;
    double entropy;
    double kl;  // KL(current ‖ rollout)
    double clip_fraction;
  };

  Surrogate(const Settings& settings, const Rollout& rollout, int agents, int max_samples);

  /// Means over `samples`, which must not be empty. Writes their rows of `d_mean`, and `d_log_std`.
  Result evaluate(Samples samples, ConstMatrix mean, std::span<const float> log_std, Matrix d_mean,
                  std::span<float> d_log_std);

 private:
  /// One agent's part in one sample. Those of agents that have left are not listed.
  struct Move {
    int sample;
    int row;     // of the actor's output
    int stored;  // in the rollout
  };

  void gather_advantages(Samples samples);
  void list_moves(Samples samples);
  double add_bound_loss(ConstMatrix mean, float share, Matrix d_mean) const;
  /// Returns Σ ((μ − μ₀) / σ₀)², for the KL.
  float add_log_ratios(ConstMatrix mean, int c, float log_std);
  /// Returns the gradient of that element's log std.
  float backward(int c, float log_std, Matrix d_mean) const;

  const Settings& settings_;
  const Rollout& rollout_;
  int agents_;

  // Per sample.
  Buffer<float> advantage_;
  Buffer<float> ratio_;
  Buffer<float> d_log_pi_;

  Buffer<Move> moves_;
  int move_count_ = 0;
  MatrixBuffer z_;  // action elements × moves
};

}  // namespace alula
