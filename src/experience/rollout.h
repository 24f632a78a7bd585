#pragma once

#include <cstdint>

#include "alula/state.h"
#include "core/moments.h"
#include "experience/transition.h"
#include "ops/device.h"

namespace alula {

struct AdvantageOptions {
  double gamma = 0.99;
  double lambda = 0.95;
  bool bootstrap_time_limit = true;
  bool ignore_termination = false;

  /// Whether a step's target includes the value of its successor.
  constexpr bool bootstraps(Outcome outcome) const {
    if (outcome == Outcome::kTerminated) return ignore_termination;
    return outcome == Outcome::kTruncated ? bootstrap_time_limit : outcome != Outcome::kSkipped;
  }
};

/// One iteration of on-policy experience. Step t of environment e has the index t · envs + e, and
/// its agents have consecutive rows.
struct Rollout {
  Rollout(const Problem& problem, int step_count, Arena& memory);

  /// Keeps what the environments answered at that step.
  void store(Device& device, int step, const Transition& transition) const;

  /// Ends the episodes that were still running after that step, with their successors' values.
  void cut_episodes(Device& device, int step, const float* next_value) const;

  /// Generalised advantage estimation; also fills `value_target`.
  void compute_advantages(Device& device, const AdvantageOptions& options,
                          const float* reward_factor) const;

  /// Of target − value, and of the target.
  using Fit = std::array<Moments, 2>;
  void measure_fit(Device& device, Fit* fit) const;

  /// 1 − var(target − value) / var(target); NaN if the targets are all equal.
  ALULA_ON_DEVICE static double explained_variance(const Fit& fit);

  /// One step's entries of a per-step array, as a column.
  Matrix at_step(std::span<float> values, int step) const {
    return {&values[static_cast<std::size_t>(step) * envs], envs, 1};
  }

  void list_state(StateList& state);

  int envs;
  int agents;
  int steps;
  int size;  // steps · envs

  // Per agent.
  Matrix action;  // as sampled, not clipped
  Matrix mean;
  std::span<std::uint8_t> active;

  // Per step.
  std::span<Outcome> outcome;
  std::span<float> reward;
  std::span<float> value;
  std::span<float> final_value;  // of the successor, where that is not the next step's `value`
  std::span<float> advantage;
  std::span<float> value_target;

  std::span<float> log_std;  // of the policy that acted
};

}  // namespace alula
