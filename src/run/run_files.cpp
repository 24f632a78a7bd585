#include "run/run_files.h"

#include <fmt/format.h>

#include "config/keys.h"
#include "policy/policy_file.h"
#include "run/run_folder.h"
#include "run/trainer_impl.h"

// The checkpoint alone is the run. Whatever else the folder holds is cut back to it or written
// again from it on resuming, so a kill may come between any two writes. The one exception is a new
// total of steps, which holds from the moment that config.toml has it. Where the steps after the
// checkpoint cannot be repeated, what they left is first set aside.

namespace alula {
namespace {

/// Until a run is this old, only its checkpoints wait for the disk: to repeat it is quicker.
constexpr double kSecondsWorthSyncing = 2;

/// Makes the file hold `bytes`, or not exist if there are none.
void repair_file(const OpenFolder& folder, std::string_view name, const std::string& bytes) {
  if (bytes.empty()) {
    folder.remove(name);
  } else if (read_if_present(folder.file(name)) != bytes) {
    write_file(folder.file(name), bytes, Durability::kCached);
  }
}

}  // namespace

void RunFiles::keep_later_results(const OpenFolder& folder, const Trainer& trainer,
                                  const RunRecord& record) {
  const auto differs = [&folder](std::string_view name, const std::string& bytes) {
    const std::string found = read_if_present(folder.file(name));
    return !found.empty() && found != bytes;
  };
  if (has_lines_after(folder.file(kMetricsFile), record.logged_step) ||
      differs(kBestPolicyFile, record.best_policy) ||
      differs(kPolicyFile, policy_to_bytes(trainer.policy()))) {
    set_results_aside(folder);
  }
}

OpenFolder RunFiles::create(const Trainer& trainer, const std::string& wanted) {
  const auto fill = [&trainer](const OpenFolder& folder) {
    const RunRecord record;
    save_checkpoint(trainer, folder.file(kCheckpointFile), &record, Durability::kCached);
    write_file(folder.file(kConfigFile), trainer.config().to_toml(), Durability::kCached);
  };
  const Settings& settings = trainer.impl().settings();
  // Runs that start within one second race for the default name; each round has a winner.
  constexpr int kRounds = 1000;
  for (int round = 1;; ++round) {
    const std::string path =
        wanted.empty() ? default_folder(settings.task, settings.algorithm) : wanted;
    const std::string numbered = round == 1 ? path : fmt::format("{}-{}", path, round);
    if (auto folder = create_run_folder(numbered, fill)) return std::move(*folder);
    if (!wanted.empty() || round == kRounds) refuse_run_folder(numbered);
  }
}

RunFiles::RunFiles(OpenFolder folder, const Trainer& trainer, RunRecord& record, Config stated)
    : folder_(std::move(folder)),
      trainer_(trainer),
      record_(record),
      stated_(std::move(stated)),
      saved_env_(trainer.config().env),
      saved_step_(trainer.steps()),
      log_(folder_.file(kMetricsFile), folder_.file(kEventsFile), record.logged_step) {}

void RunFiles::repair() {
  repair_file(folder_, kPolicyFile, policy_to_bytes(trainer_.policy()));
  repair_file(folder_, kBestPolicyFile, record_.best_policy);
  state_total();
  state_changes();
}

void RunFiles::keep_changes(double seconds) {
  trainer_.config().env == saved_env_ ? state_total() : save(seconds);
}

void RunFiles::keep_evaluated(const Policy& policy, double mean_return) {
  std::string bytes = policy_to_bytes(policy);
  write_file(folder_.file(kPolicyFile), bytes, Durability::kCached);
  if (mean_return > record_.best_return) {
    write_file(folder_.file(kBestPolicyFile), bytes, Durability::kCached);
    record_.best_return = mean_return;
    record_.best_policy = std::move(bytes);
  }
}

void RunFiles::save(double seconds) {
  const bool is_worth_syncing = seconds >= kSecondsWorthSyncing;
  state_total();
  // The small files go first: they may still fit on a disk where the checkpoint does not.
  write_file(folder_.file(kPolicyFile), policy_to_bytes(trainer_.policy()),
             is_worth_syncing ? Durability::kSync : Durability::kCached);
  if (is_worth_syncing) log_.sync();
  record_.env_has_changed = trainer_.config().env != stated_.env;
  save_checkpoint(trainer_, folder_.file(kCheckpointFile), &record_, Durability::kSync);
  saved_env_ = trainer_.config().env;
  saved_step_ = trainer_.steps();
  state_changes();
}

void RunFiles::state_changes() {
  const std::vector<SettingChange>& changes = trainer_.impl().changes;
  if (changes.size() == stated_changes_) return;
  for (const SettingChange& change : changes) {
    if (const Key* key = find_key(change.key)) key->put(stated_, key->get(trainer_.config()));
  }
  repair_file(folder_, kConfigFile, stated_.to_toml());
  repair_file(folder_, kChangesFile, to_lines(changes));
  stated_changes_ = changes.size();
}

/// config.toml keeps the task parameters that the run began with, but its total follows.
void RunFiles::state_total() {
  if (stated_.steps == trainer_.config().steps) return;
  Config stated = stated_;
  stated.steps = trainer_.config().steps;
  write_file(folder_.file(kConfigFile), stated.to_toml());
  stated_ = std::move(stated);
}

}  // namespace alula
