#pragma once

#include <cstdint>
#include <span>

#include "core/matrix.h"

namespace alula {

/// Sends a loss's gradient back through a batch of environments, one step at a time. The caller
/// owns the tape, so that it is measured and saved with the rest of a learner. All matrices are on
/// the device that steps the environments.
class Derivative {
 public:
  struct Options {
    float reward_weight = 1;  // the loss is this times the sum of the rewards
    float decay = 1;          // a factor on the state's gradient, for each step back
    bool of_privileged = false;
  };

  /// A tape is floats in rows of this many, and begins on a cache line.
  static constexpr int kTapeCols = 32;

  /// One step of every environment. Actions are in [-1, 1].
  struct Step {
    ConstMatrix tape;
    ConstMatrix action;
    /// The gradient of the observation after the step. Empty for the last, which nothing follows.
    ConstMatrix d_observation;
    std::span<const std::uint8_t> next_starts;  // where nothing follows either
    Matrix d_state;  // as large as one step's tape; it is passed on from step to step
    Matrix d_action;
  };

  /// Call it first, before the environments are reset. False if there is no derivative after all.
  virtual bool prepare(const Options& options) = 0;

  /// Of one step of that many environments.
  virtual int tape_rows(int envs) const = 0;

  /// From 0 to 1, for the episodes that begin from now on.
  virtual void set_difficulty(float difficulty) = 0;

  /// Call it before each step.
  virtual void record(Matrix tape) = 0;

  virtual void step_back(const Step& step) = 0;

 protected:
  ~Derivative() = default;
};

}  // namespace alula
