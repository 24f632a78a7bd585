#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "alula/parameters.h"
#include "alula/state.h"

namespace alula {

/// A figure that a task reports once per episode.
struct MetricSpec {
  std::string name;
  bool root_mean_square = false;  ///< How episodes are combined; the mean otherwise.
};

/// What a task looks like from outside. Only the observation size and action bounds are required.
struct EnvSpec {
  std::string name{};
  int observation_size = 0;  ///< Of one agent.
  int privileged_size = 0;   ///< If not 0, the critic sees the privileged observation instead.
  int agents = 1;
  std::vector<float> action_low{};  ///< Finite bounds of one agent's action.
  std::vector<float> action_high{};
  std::vector<float> rest_action{};  ///< Where a new actor's mean starts; mid-range if empty.
  std::vector<std::string> observation_names{};  ///< One per element, as "name [unit]", or none.
  std::vector<std::string> privileged_names{};
  std::vector<std::string> action_names{};
  std::vector<MetricSpec> metrics{};
  double control_rate_hz = 0;                     ///< 0 if unknown.
  std::map<std::string, std::string> metadata{};  ///< Stored in the policy as it is.
  /// Each element of the action is a whole number, from its low to its high bound. For PPO.
  bool discrete_actions = false;
};

/// The caller's buffers that an Env fills: one row per environment, and within it one per agent.
struct EnvOutput {
  /// What to act on next. Where an episode ended, this is the start of the next one.
  std::span<float> observation;
  std::span<float> privileged;
  /// Per agent, whether it takes part in the next step. Arrives filled with 1.
  std::span<std::uint8_t> active;

  // `reset` leaves the rest alone.

  std::span<float> reward;
  std::span<std::uint8_t> terminated;  ///< The task itself ended the episode. Arrives as 0.
  std::span<std::uint8_t> truncated;   ///< The time limit ended it. Arrives as 0.
  /// The observation before the reset. Only rows whose episode ended are read.
  std::span<float> final_observation;
  std::span<float> final_privileged;
  /// The ended episode's figures, in the order of EnvSpec::metrics; NaN where one does not apply.
  std::span<float> metrics;
  /// For simulators that spend a step on the reset: this row ignored its action and `observation`
  /// starts an episode. Nothing is learnt from the step, nor is it counted. Arrives as 0.
  std::span<std::uint8_t> skipped;
};

/// A batch of instances of one task. `make_env` in batch_env.h builds one from a plain struct.
class Env {
 public:
  virtual ~Env() = default;

  virtual const EnvSpec& spec() const = 0;

  /// The number of instances.
  virtual int size() const = 0;

  /// Starts a new episode everywhere. The seed alone decides all that follows.
  virtual void reset(std::uint64_t seed, const EnvOutput& output) = 0;

  /// Applies actions that lie within the bounds, and resets the instances whose episode ends.
  virtual void step(std::span<const float> actions, const EnvOutput& output) = 0;

  /// Changes a parameter between steps, or throws ConfigError and changes nothing.
  virtual void set_parameter(const std::string& key, const Parameter& value);

  /// Lists all that changes while stepping. If it lists nothing, a resumed run starts new episodes.
  virtual void list_state(StateList& /*state*/) {}
};

}  // namespace alula
