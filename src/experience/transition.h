#pragma once

#include <cstdint>
#include <span>

#include "core/arena.h"
#include "core/derivative.h"

namespace alula {

/// For hindsight replay. A step's hindsight is `count` times a goal and the reward for it.
struct Goals {
  int count = 0;
  int size = 0;
  int actor_column = -1;  // where the desired goal is in an observation, if it is there
  int critic_column = -1;

  constexpr int hindsight_size() const { return count * (size + 1); }
};

/// The sizes of a learning problem, as the networks see it.
struct Problem {
  int envs = 1;  // in one group
  int agents = 1;
  int actor_observation = 0;  // of one agent
  int critic_observation = 0;
  int action = 0;                   // of one agent, as a unit action
  int discrete_elements = 0;        // of that action, if it is discrete
  bool shares_observation = false;  // the critic sees just what the actor sees
  int imitation_envs = 0;           // the last ones, which learn from a teacher
  int groups = 1;  // of environments: one for each shard, where an algorithm splits them
  std::span<Derivative* const> derivatives{};  // of each group, for an algorithm that needs them
  int tape_rows = 0;                           // that it takes per step
  Goals goals{};
  int demonstration_slots = 0;  // their steps, and one for each episode

  int actor_rows() const { return rows_of(envs, agents); }
};

/// What one network is shown of every environment: a row per agent for the actor, and a row per
/// environment for the critic. Observations are raw, and actions are unit actions.
struct ObservationBatch {
  ConstMatrix observation;
  ConstMatrix previous_action;  // zeros at a start
  std::span<const std::uint8_t> starts;
};

/// All that an action is chosen from.
struct Observations {
  ObservationBatch actor;
  ObservationBatch critic;
  std::span<const std::uint8_t> active;  // per agent
  ConstMatrix teacher_action;            // for the imitation environments, which come last
};

enum class Outcome : std::uint8_t {
  kRunning,
  kTerminated,
  kTruncated,  // by the time limit
  kRestarted,  // by the trainer, after the step was made
  kSkipped,    // not a step at all
};

struct OutcomeCounts {
  explicit OutcomeCounts(std::span<const Outcome> on_host = {}) {
    for (const Outcome outcome : on_host) {
      steps += outcome != Outcome::kSkipped ? 1 : 0;
      terminated += outcome == Outcome::kTerminated ? 1 : 0;
      truncated += outcome == Outcome::kTruncated ? 1 : 0;
    }
  }

  int steps = 0;
  int terminated = 0;
  int truncated = 0;
};

/// One step of every environment of a group. Like all batch data, it lies in the device's memory.
struct Transition {
  Observations before;
  ConstMatrix action;
  std::span<const float> reward;
  std::span<const Outcome> outcome;
  /// The true successors: where an episode ended, its last observation.
  ConstMatrix next_actor_observation;
  ConstMatrix next_critic_observation;
  OutcomeCounts counts;  // of `outcome`, for the host
};

}  // namespace alula
