#pragma once

// What the Python package needs beyond the commands. It may change in any release.

#include "alula/detail/commands.h"

namespace alula::detail {

/// As Config::set, from a value instead of text.
void set_key(Config& config, const std::string& name, const Parameter& value);
Config resolved_for_gymnasium(const Config& config, bool has_goals);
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

/// An Env that may have goals, and can tell what a step would have earned with another.
struct GoalEnv : ReshapedEnv {
  struct Place {
    int size = 0;                 ///< 0 without goals.
    int observation_column = -1;  ///< Of the desired goal; -1 if it is not there.
    int privileged_column = -1;
  };
  virtual Place goal_place() const = 0;

  /// From now on, each step gets that many goals that its episode reached later.
  virtual void sample_goals(int count) = 0;

  /// For the episode that this instance has just ended: step by step, each goal and its reward.
  virtual std::vector<float> hindsight(int instance) = 0;
};

/// Steps that someone else took, episode after episode. A step has two rows of observations: its
/// own and its successor's.
struct Demonstrations {
  std::span<const float> observation;
  std::span<const float> privileged;
  std::span<const float> action;
  std::span<const float> reward;
  std::span<const std::uint8_t> terminated;
  std::span<const std::uint8_t> ended;  ///< In any way.
};

Trainer make_trainer(const Config& config, std::unique_ptr<Env> env, Teacher teacher,
                     const Demonstrations& demonstrations);

/// Throws ConfigError unless `changes` can be made within a run. Returns `config` with them.
Config check_changes(const Config& config, const Config& changes);

/// The total for Run::resume, which writes it down at once: none while other changes may still be
/// refused. Run::change then sets it.
std::optional<std::int64_t> total_on_opening(Config changes);

/// As `evaluate`, but it asks `should_stop` before each step; empty if that says so.
Evaluation evaluate_or_stop(const Policy& policy, Env& env, int episodes, std::uint64_t seed,
                            const std::function<bool()>& should_stop);

/// Values and columns (0 for a vector), by the names in a policy's file.
using PolicyArrays = std::map<std::string, std::pair<std::vector<float>, int>>;

/// The rest of what a policy's file says.
struct PolicyFacts {
  std::string activation;
  std::string squash;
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
  double observation_count;
};

PolicyFacts facts_of(const Policy& policy);
PolicyArrays arrays_of(const Policy& policy);
Policy make_policy(const PolicyArrays& arrays, const PolicyFacts& facts);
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
