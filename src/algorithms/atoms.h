#pragma once

#include "experience/replay_sampler.h"
#include "ops/device.h"

namespace alula {

/// The evenly spaced returns that a categorical critic gives probabilities to: Bellemare et al.,
/// "A Distributional Perspective on Reinforcement Learning", 2017.
class Atoms {
 public:
  /// Rewards are scaled so that no return seen is larger, before `reward_scale`.
  static constexpr double kReach = 5;

  /// What a batch of the critic's outputs means.
  struct Reading {
    Reading(int max_rows, int count, Arena& memory);

    ConstMatrix logits;
    Matrix probability;
    std::span<float> log_sum;  // log p = logit − log_sum
    std::span<float> mean;
  };

  /// From −limit to limit. With a count of 0 there are none.
  Atoms(int count, double limit, Resources& resources);

  void initialize();
  int count() const { return static_cast<int>(values_.size()); }
  float lowest() const { return -limit_; }

  /// Returns each row's mean.
  const float* read(ConstMatrix logits, Reading& reading) const;

  /// The distribution of each trained row's target, given that of its next row by the twin with
  /// the smaller mean. `lowest_target` is where the lowest atom lands.
  void project(const ReplayBatch& batch, const float* lowest_target,
               const std::array<const Reading*, 2>& next, Matrix target) const;

  /// Writes each row's cross-entropy, and the gradient of their weighted sum by the logits.
  void compare(const Reading& reading, ConstMatrix target, const float* weight, float* loss,
               Matrix d_logits) const;

  /// The gradient of the mean by the logits, for the first `*count` of `rows`.
  void mean_gradient(const Reading& reading, RowList rows, Matrix d_logits) const;

 private:
  Device& device_;
  float limit_;
  std::span<float> values_;
};

}  // namespace alula
