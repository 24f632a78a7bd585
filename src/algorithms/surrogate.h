#pragma once

#include "algorithms/learner.h"
#include "experience/minibatches.h"

namespace alula {

/// PPO's loss over a minibatch's RL samples: the clipped surrogate, the entropy bonus and the bound
/// loss. The agents of one step are one joint action.
class Surrogate {
 public:
  /// Means over the samples; all zero if there is none.
  struct Result {
    double samples;
    double loss;
    double entropy;
    double kl;  // KL(current ‖ rollout)
    double clip_fraction;
  };

  Surrogate(const Learner& learner, const Rollout& rollout, const Minibatches& minibatches,
            Arena& memory);

  /// Writes the samples' rows of `d_mean`, and `d_log_std`. The result lies on the device.
  const Result* evaluate(ConstMatrix mean, const float* log_std, Matrix d_mean, float* d_log_std);

 private:
  struct Numbers {
    Result result;
    float share;  // of one sample in a mean
    float advantage_mean;
    float advantage_scale;
    float d_entropy;
  };

  void survey_samples();
  void clip_ratios();
  void add_bound_loss(ConstMatrix mean, Matrix d_mean);

  const Learner& learner_;
  const Rollout& rollout_;
  const Minibatches& minibatches_;
  Comparison comparison_;
  std::span<int> recorded_row_;
  std::span<float> advantage_;
  std::span<float> d_log_ratio_;
  Numbers* numbers_;
};

}  // namespace alula
