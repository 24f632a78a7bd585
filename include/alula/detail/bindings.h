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

/// An `env` that reshapes its rewards for learning. Returns add up what it leaves in `rewards`.
std::unique_ptr<Env> with_own_rewards(std::unique_ptr<Env> env, std::span<const float> rewards);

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

/// What it takes to build the environment that a checkpoint needs.
struct StoredSetup {
  Config config;
  bool is_built_in_task;
  EnvMetadata metadata;
  std::vector<std::string> changed_parameters;
};
StoredSetup read_stored_setup(const std::string& checkpoint);

/// As a Run, but it need not keep a folder.
struct Training {
  static std::unique_ptr<Training> start(const Config& config,
                                         const std::optional<std::string>& folder, RunParts parts);
  static std::unique_ptr<Training> load(const std::string& path, bool is_folder,
                                        std::optional<std::int64_t> steps, RunParts parts);
  virtual ~Training() = default;

  virtual Trainer& trainer() = 0;
  /// For that many more steps, or to the total.
  virtual void train(std::optional<std::int64_t> steps, const RunCallbacks& callbacks) = 0;
  virtual void save_folder() = 0;

  EnvSpec spec();
  bool critic_takes_action();
  std::int64_t goal_after(std::int64_t steps);
  void set_total_steps(std::int64_t steps);
};

}  // namespace alula::detail
