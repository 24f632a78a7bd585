#pragma once

#include <mutex>
#include <optional>
#include <set>

#include "alula/trainer.h"
#include "os/parallel.h"
#include "os/stage_times.h"
#include "run/collection.h"
#include "run/rank_group.h"
#include "run/setting_changes.h"

namespace alula {

/// What a Trainer is built from.
struct TrainerParts {
  Config config;               // resolved or not
  std::shared_ptr<Env> env{};  // null for the built-in task
  Teacher teacher{};
  /// Set by a checkpoint, which holds all it needs: the files that `config` names are not read.
  bool is_resumed = false;
  std::optional<Policy> teacher_policy{};
  std::vector<std::string> changed_parameters{};
  std::optional<Backend> backend{};  // in place of the one that `device` names
  detail::Demonstrations demonstrations{};
  int demonstration_slots = 0;  // in their place, where the state is about to be restored
  std::vector<SettingChange> changes{};
  std::vector<std::shared_ptr<Env>> built_in_envs{};  // an earlier trainer's, kept if they fit
  bool env_is_set_up = false;                         // it has the parameters of `config`
};

/// Feeds a Learner from an Env.
struct Trainer::Impl {
  explicit Impl(TrainerParts parts);

  /// The one training loop. It makes an update or collects a step, whichever is due, until `step`
  /// is reached and no update is due; false if `should_stop` came first.
  bool advance_to(std::int64_t step, const std::function<bool()>& should_stop = {});

  /// Where `advance(steps)` should end. It counts from the last goal, which a vector step may have
  /// overshot, so that overshoots do not add up.
  std::int64_t goal_after(std::int64_t steps) const;

  /// Changes `steps` in the configuration, and with it the span of the schedules.
  void set_total_steps(std::int64_t steps) { config.steps = learner->settings.steps = steps; }

  /// Changes `threads`, which no result depends on.
  void set_threads(int threads);

  const Settings& settings() const { return learner->settings; }

  /// What to tell the user before training, if the run cannot be as they set it up, and after it,
  /// such as that no update was made; or empty.
  std::string setup_warning() const;
  std::string result_warning() const;

  /// Everything that changes while training. The environment's own arrays start with "env.".
  void list_state(StateList& state, bool only_lasting = false);

  /// For a trainer that takes this one's place, and shares its environment until then.
  TrainerParts parts_for_successor() const;

  /// Call after a file was read into the state list.
  void finish_restoring(bool env_was_restored);

  /// From now on it runs only this rank's shards. Rank 0 goes on as usual, and the others `follow`.
  void join(std::shared_ptr<detail::Collectives> ranks);

  /// Does as rank 0 orders, until that says to finish.
  void follow();

  /// On rank 0, call it before reading what belongs to shards.
  void gather(bool only_metrics = false);

  Config config;
  std::string precision;
  bool is_built_in_task;
  std::vector<std::string> changed_parameters;  // by set_env_parameter, since the run began
  std::vector<SettingChange> changes;
  std::set<std::string> setup_warnings;
  std::set<std::string> result_warnings;
  StageTimes stage_times;  // all zero without `profile`
  StageTimes overlapped_times;

  std::shared_ptr<Env> env;  // the first of the collection's
  Allocation allocation;
  Learner* learner = nullptr;  // lives in the allocation
  std::unique_ptr<Collection> collection;
  std::mutex value_mutex;  // `value` and `policy` are const, but use the device

 private:
  Settings settings_for_machine(bool is_resumed);
  std::vector<std::shared_ptr<Env>> make_groups(const Settings& wanted, const Problem& problem,
                                                const TrainerParts& parts) const;
  std::vector<std::unique_ptr<ResidentEnvs>> make_residents(
      const Settings& wanted, const Problem& problem,
      const std::vector<std::shared_ptr<Env>>& groups) const;
  void build_learner(const Settings& wanted, TrainerParts& parts);
  bool has_work(std::int64_t step) const {
    return learner->is_update_due() || learner->steps < step;
  }
  void work(std::int64_t step);
  void collect(std::int64_t goal);
  void update();
  void check_for_fault();

  Backend backend_{};
  std::vector<Derivative*> derivatives_;
  std::unique_ptr<RankGroup> group_;
  std::int64_t goal_ = 0;
  std::vector<std::byte> mirror_;  // of a device's memory, while a checkpoint is written or read
  int useful_threads_ = 1;
  std::unique_ptr<ThreadPool> pool_;
};

}  // namespace alula
