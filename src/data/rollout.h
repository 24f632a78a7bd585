#pragma once

#include <cstdint>

#include "core/buffer.h"
#include "data/transition.h"

namespace alula {

/// What one network was given during a rollout, so that training can repeat it.
struct RecordedInputs {
  RecordedInputs(int rows_per_step, int steps, int chunks, int input_size, int memory_size);

  void list_state(StateList& state);

  MatrixBuffer input;  // already encoded
  Buffer<std::uint8_t> starts;
  MatrixBuffer memory;  // before the first step of each chunk
};

struct AdvantageOptions {
  double gamma = 0.99;
  double lambda = 0.95;
  bool bootstrap_time_limit = true;
  bool ignore_termination = false;

  /// Whether a step's target includes the value of its successor.
  bool bootstraps(Outcome outcome) const {
    if (outcome == Outcome::kTerminated) return ignore_termination;
    return outcome == Outcome::kTruncated ? bootstrap_time_limit : outcome != Outcome::kSkipped;
  }
};

/// One iteration of on-policy experience. Step t of environment e has the index t · envs + e, and
/// its agents have consecutive rows.
struct Rollout {
  Rollout(const Problem& problem, int step_count);

  /// Keeps what the environments answered at that step.
  void store(int step, const Transition& transition);

  /// Ends the episodes that were still running after that step, with their successors' values.
  void cut_episodes(int step, std::span<const float> next_value);

  /// Generalised advantage estimation; also fills `value_target`.
  void compute_advantages(const AdvantageOptions& options, float reward_factor);

  /// 1 − var(target − value) / var(target); NaN if the targets are all equal.
  double explained_variance() const;

  /// One step's entries of a per-step array, as a column.
  Matrix at_step(Buffer<float>& values, int step) const {
    return {&values[static_cast<std::size_t>(step) * envs], envs, 1};
  }

  void list_state(StateList& state);

  int envs;
  int steps;

  // Per agent.
  MatrixBuffer action;  // as sampled, not clipped
  MatrixBuffer mean;
  Buffer<std::uint8_t> active;

  // Per step.
  Buffer<Outcome> outcome;
  Buffer<float> reward;
  Buffer<float> value;
  Buffer<float> final_value;  // of the successor, where that is not the next step's `value`
  Buffer<float> advantage;
  Buffer<float> value_target;

  Buffer<float> log_std;  // of the policy that acted
};

}  // namespace alula
