#pragma once

// What the Python package needs beyond the commands. It may change in any release.

#include "alula/detail/commands.h"

namespace alula::detail {

/// As Config::set, from a value instead of text.
void set_key(Config& config, const std::string& name, const Parameter& value);
Config resolved_for_gymnasium(const Config& config);
Parameters with_changes(const Parameters& base, const Parameters& changes);

std::vector<std::string> task_names();

/// What an Env lists as its state, for pickling.
std::string save_state(Env& env);
void restore_state(Env& env, std::string_view bytes);

/// An Env whose rewards may have been reshaped for learning, as Gymnasium's wrappers do.
struct ReshapedEnv : Env {
  /// Those of the last step, before they were reshaped. Reported returns add these up.
  virtual std::span<const float> own_rewards() const = 0;
};

/// As `evaluate`, but it asks `should_stop` before each step; empty if that says so.
Evaluation evaluate_or_stop(const Policy& policy, Env& env, int episodes, std::uint64_t seed,
                            const std::function<bool()>& should_stop);

/// Values and columns (0 for a vector), by the names in a policy's file.
using PolicyArrays = std::map<std::string, std::pair<std::vector<float>, int>>;

/// The rest of what a policy's file says.
struct PolicyFacts {
  std::string activation;
  bool clips_action;                      ///< Else tanh squashes it.
  std::optional<float> observation_clip;  ///< Only with a normaliser.
  bool previous_action;
  int memory_size;
  bool sees_privileged;
  std::string task;
  bool is_built_in_task;
  Parameters env;
  std::string algorithm;
  std::int64_t seed;
  std::int64_t steps;
  EnvMetadata metadata;
};

PolicyFacts facts_of(const Policy& policy);
PolicyArrays arrays_of(const Policy& policy);
Policy make_policy(const PolicyArrays& arrays, const std::string& activation, bool clips_action,
                   float observation_clip, bool previous_action);
std::string pickle(const Policy& policy);
Policy unpickle(std::string_view bytes);

/// What a caller must know to build the environment that a checkpoint needs.
struct CheckpointSummary {
  Config config;
  bool is_built_in_task = false;
  EnvMetadata metadata;
  std::vector<std::string> changed_parameters;
};
CheckpointSummary read_checkpoint_summary(const std::string& path);

const EnvSpec& spec_of(const Trainer& trainer);
bool critic_takes_action(const Trainer& trainer);
std::int64_t goal_after(const Trainer& trainer, std::int64_t steps);
void set_total_steps(Trainer& trainer, std::int64_t steps);

/// The same for a run that is resumed. Throws ConfigError if it has taken more steps than that.
void set_new_total(Trainer& trainer, std::int64_t total);

}  // namespace alula::detail
