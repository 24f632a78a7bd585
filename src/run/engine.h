#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "alula/trainer.h"
#include "core/settings.h"
#include "os/parallel.h"
#include "os/stage_times.h"
#include "policy/backend.h"

namespace alula {

inline constexpr const char* kOutOfMemory =
    "out of memory; lower buffer_size, n_envs or the networks' widths";

class Collector;
class Learner;
class Staging;
class Teaching;

/// What an Engine is built from.
struct EngineParts {
  Config config;             // resolved or not
  std::unique_ptr<Env> env;  // null for the built-in task
  Teacher teacher;
  /// Set by a checkpoint, which holds all it needs: the files that `config` names are not read.
  bool is_resumed = false;
  std::optional<Policy> teacher_policy;
  std::vector<std::string> changed_parameters{};
  Backend backend{};
};

/// The one training loop, behind Trainer. It collects a step or makes an update, whichever is due,
/// and between any two of those its state is complete.
class Engine {
 public:
  explicit Engine(EngineParts parts);
  ~Engine();

  /// Trains until steps() reaches `step` and no update is due; false if `should_stop` came first.
  bool advance_to(std::int64_t step, const std::function<bool()>& should_stop = {});

  /// Where `advance(steps)` should end. It counts from the last goal, which a vector step may have
  /// overshot, so that overshoots do not add up.
  std::int64_t goal_after(std::int64_t steps) const;

  /// Changes `steps` in the configuration, and with it the span of the schedules.
  void set_total_steps(std::int64_t steps);

  /// Changes `threads`, which no result depends on.
  void set_threads(int threads);

  std::int64_t steps() const;
  const Config& config() const { return config_; }
  const Settings& settings() const;
  const std::string& precision() const { return precision_; }
  Learner& learner() const { return *learner_; }
  const EnvSpec& spec() const;
  bool is_built_in_task() const { return is_built_in_task_; }
  const std::optional<Policy>& teacher_policy() const;
  bool has_teacher() const;  // a policy or a function

  /// The keys that `set_env_parameter` has been given since the run began.
  const std::vector<std::string>& changed_parameters() const { return changed_parameters_; }

  /// What to tell the user after training, such as that no update was made; or empty.
  std::string result_warning() const;
  void add_result_warning(const std::string& warning) { result_warnings_.insert(warning); }

  /// What to tell the user before training, if the run cannot be as they set it up; or empty.
  std::string setup_warning() const;
  void add_setup_warning(const std::string& warning) { setup_warnings_.insert(warning); }

  /// All zero without `profile`.
  const StageTimes& stage_times() const { return stage_times_; }

  Metrics take_metrics();
  Policy policy() const;
  float value(std::span<const float> observation, std::span<const float> action) const;
  void set_env_parameter(const std::string& key, const Parameter& value);
  void restart_episodes();

  /// Everything that changes while training. The environment's own arrays start with "env.".
  void list_state(StateList& state);

  /// Call after a file was read into the state list.
  void finish_restoring(bool env_was_restored);

 private:
  Settings settings_for_machine(bool is_resumed);
  void build_learner(const Settings& settings, EngineParts& parts);
  void update();

  Config config_;
  std::string precision_;
  bool is_built_in_task_;
  std::vector<std::string> changed_parameters_;
  std::set<std::string> setup_warnings_;
  std::set<std::string> result_warnings_;
  std::int64_t goal_ = 0;
  StageTimes stage_times_;

  std::unique_ptr<Env> env_;
  Allocation allocation_;
  Learner* learner_ = nullptr;     // lives in the allocation
  std::vector<std::byte> mirror_;  // of a device's memory, while a checkpoint is written or read
  std::unique_ptr<Staging> staging_;
  std::unique_ptr<Teaching> teaching_;
  std::unique_ptr<Collector> collector_;
  int useful_threads_ = 1;
  std::unique_ptr<ThreadPool> pool_;
};

}  // namespace alula
