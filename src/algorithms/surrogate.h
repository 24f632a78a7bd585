#pragma once

#include "algorithms/learner.h"
#include "experience/minibatches.h"

namespace alula {

/// PPO's loss over a minibatch's RL samples: the clipped surrogate, the entropy bonus and the bound
/// loss. The agents of one step are one joint action.
class Surrogate {
 public:
  /// What the loss must know of a whole minibatch beforehand. It adds up over the shards.
  using Survey = std::array<double, 5>;

  /// What follows from it.
  struct Scales {
    ALULA_ON_DEVICE Scales(const Survey& survey, bool normalizes, double ent_coef, bool is_discrete,
                           int shards);

    double samples;
    float share;  // of one sample in a mean
    float advantage_mean = 0;
    float advantage_scale = 1;
    float d_entropy;
    float valued;  // samples that the critic learns from
  };

  /// Means over the samples; all zero if there is none.
  struct Result {
    ALULA_ON_DEVICE Result(const Adam::Sums& sums, const Scales& scales, double ent_coef);

    double loss;
    double entropy;
    double kl;  // KL(current ‖ rollout)
    double clip_fraction;
  };

  Surrogate(const Learner& learner, const Rollout& rollout, const Minibatches& minibatches,
            Arena& memory);

  // The pointers are to the device's memory.

  /// Of this shard's samples. The critic leaves out those of the kind `unvalued`.
  void survey(Minibatches::Sample::Kind unvalued, Survey* survey);

  /// Writes the samples' rows of `d_mean`, `d_log_std`, and this shard's sums for a Result.
  void evaluate(const Scales* scales, ConstMatrix mean, const float* log_std, Matrix d_mean,
                float* d_log_std, Adam::Sums* sums);

 private:
  void clip_ratios(const Scales* scales, Adam::Sums* to);
  void add_bound_loss(const Scales* scales, ConstMatrix mean, Matrix d_mean, Adam::Sums* to);

  const Learner& learner_;
  const Rollout& rollout_;
  const Minibatches& minibatches_;
  Comparison comparison_;
  std::span<int> recorded_row_;
  std::span<float> advantage_;
  std::span<float> d_log_ratio_;
};

}  // namespace alula
