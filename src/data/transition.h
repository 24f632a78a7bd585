#pragma once

#include <cstdint>
#include <span>

#include "core/matrix.h"

namespace alula {

/// The sizes of a learning problem, as the networks see it.
struct Problem {
  int envs = 1;
  int agents = 1;
  int actor_observation = 0;  // of one agent
  int critic_observation = 0;
  int action = 0;                   // of one agent
  bool shares_observation = false;  // the critic sees just what the actor sees

  int actor_rows() const { return envs * agents; }
};

/// What one network is shown of every environment: a row per agent for the actor, and a row per
/// environment for the critic. Observations are raw, and actions in [-1, 1].
struct View {
  ConstMatrix observation;
  ConstMatrix previous_action;  // zeros at a start
  std::span<const std::uint8_t> starts;
};

struct Situation {
  View actor;
  View critic;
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

/// One step of every environment.
struct Transition {
  Situation before;
  ConstMatrix action;
  std::span<const float> reward;
  std::span<const Outcome> outcome;
  /// The true successors: where an episode ended, its last observation.
  ConstMatrix next_actor_observation;
  ConstMatrix next_critic_observation;
};

}  // namespace alula
