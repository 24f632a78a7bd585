#include "alula/run.h"

#include <fmt/format.h>

#include <algorithm>

#include "config/config_file.h"
#include "formats/metrics_log.h"
#include "policy/policy_file.h"
#include "run/checkpoint.h"
#include "run/engine.h"
#include "run/run_config.h"
#include "run/run_folder.h"
#include "run/run_loop.h"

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

/// Whether cutting the folder back to its checkpoint would take anything away.
bool is_ahead_of(const OpenFolder& folder, const Trainer& trainer, const RunRecord& record) {
  const auto differs = [&folder](std::string_view name, const std::string& bytes) {
    const std::string found = read_if_present(folder.file(name));
    return !found.empty() && found != bytes;
  };
  return has_lines_after(folder.file(kMetricsFile), record.logged_step) ||
         differs(kBestPolicyFile, record.best_policy) ||
         differs(kPolicyFile, policy_to_bytes(trainer.policy()));
}

OpenFolder create_run(const Trainer& trainer, const std::string& wanted) {
  const auto fill = [&trainer](const OpenFolder& folder) {
    const RunRecord record;
    save_checkpoint(trainer, folder.file(kCheckpointFile), &record, Durability::kCached);
    write_file(folder.file(kConfigFile), trainer.config().to_toml(), Durability::kCached);
  };
  const Settings& settings = trainer.engine().settings();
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

}  // namespace

class Run::Impl final : public RunLoop {
 public:
  /// The trainer and record are as in the folder's checkpoint, and `stated` as in its config.toml.
  Impl(OpenFolder folder, Trainer trained, RunEvaluator evaluator, RunRecord saved, Config stated)
      : RunLoop(std::move(trained), std::move(evaluator), std::move(saved)),
        folder_(std::move(folder)),
        stated_(std::move(stated)),
        saved_env_(trainer().config().env),
        saved_step_(trainer().steps()),
        log_(folder_.file(kMetricsFile), folder_.file(kEventsFile), record().logged_step) {
    continue_clock_from(log_.earlier_seconds());
  }

  const OpenFolder& folder() const { return folder_; }

  void repair_files() {
    repair_file(folder_, kPolicyFile, policy_to_bytes(trainer().policy()));
    repair_file(folder_, kBestPolicyFile, record().best_policy);
    state_total();
  }

  void save() override {
    const bool is_worth_syncing = seconds() >= kSecondsWorthSyncing;
    state_total();
    // The small files go first: they may still fit on a disk where the checkpoint does not.
    write_file(folder_.file(kPolicyFile), policy_to_bytes(trainer().policy()),
               is_worth_syncing ? Durability::kSync : Durability::kCached);
    if (is_worth_syncing) log_.sync();
    record().env_has_changed = trainer().config().env != stated_.env;
    save_checkpoint(trainer(), folder_.file(kCheckpointFile), &record(), Durability::kSync);
    saved_env_ = trainer().config().env;
    saved_step_ = trainer().steps();
  }

 private:
  bool advance_to(std::int64_t goal, const RunCallbacks& callbacks) override {
    state_total();
    // No callback would make this change again after a kill.
    if (trainer().config().env != saved_env_) save();
    const std::int64_t step = trainer().steps();
    if (step >= std::max(goal, total()) && step == record().logged_step && step == saved_step_) {
      return true;
    }
    const bool reached_goal = RunLoop::advance_to(goal, callbacks);
    save();
    return reached_goal;
  }

  void keep_line(std::int64_t step, const Metrics& metrics) override { log_.append(step, metrics); }

  void keep_evaluated(const Policy& policy, double mean_return) override {
    std::string bytes = policy_to_bytes(policy);
    write_file(folder_.file(kPolicyFile), bytes, Durability::kCached);
    if (mean_return > record().best_return) {
      write_file(folder_.file(kBestPolicyFile), bytes, Durability::kCached);
      record().best_return = mean_return;
      record().best_policy = std::move(bytes);
    }
  }

  /// config.toml keeps the task parameters that the run began with, so only its total follows.
  void state_total() {
    if (stated_.steps == total()) return;
    Config stated = stated_;
    stated.steps = total();
    write_file(folder_.file(kConfigFile), stated.to_toml());
    stated_ = std::move(stated);
  }

  OpenFolder folder_;
  Config stated_;
  Parameters saved_env_;
  std::int64_t saved_step_;
  MetricsLog log_;
};

Run Run::start(const Config& config, const std::string& folder, RunParts parts) {
  Trainer trainer(config, std::move(parts.env), std::move(parts.teacher));
  RunEvaluator evaluator(trainer.engine(), parts.make_evaluation_env);
  parse_config(trainer.config().to_toml(), "this run could not be resumed from its config.toml");
  OpenFolder created = create_run(trainer, folder);
  Config stated = trainer.config();
  return Run(std::make_unique<Impl>(std::move(created), std::move(trainer), std::move(evaluator),
                                    RunRecord(), std::move(stated)));
}

Run Run::resume(const std::string& folder, std::optional<std::int64_t> steps, RunParts parts) {
  OpenFolder opened = open_run_folder(folder);
  auto [trainer, stored, has_env_state] =
      load_checkpoint(ByteSource::open(opened.file(kCheckpointFile)), std::move(parts.env),
                      std::move(parts.teacher));
  RunRecord record = stored ? std::move(*stored) : RunRecord();
  if (!stored) record.logged_step = trainer.steps();  // Trainer::save wrote it

  Config stated = apply_run_config(path_in(folder, kConfigFile), steps, record.env_has_changed,
                                   trainer.engine());
  RunEvaluator evaluator(trainer.engine(), parts.make_evaluation_env);
  if (!has_env_state && is_ahead_of(opened, trainer, record)) set_results_aside(opened);
  auto impl = std::make_unique<Impl>(std::move(opened), std::move(trainer), std::move(evaluator),
                                     std::move(record), std::move(stated));
  impl->repair_files();
  return Run(std::move(impl));
}

bool Run::exists(const std::string& folder) { return holds_run(folder); }

Run::Run(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
Run::Run(Run&& other) noexcept = default;
Run& Run::operator=(Run&& other) noexcept = default;
Run::~Run() = default;

bool Run::train(const RunCallbacks& callbacks) { return impl_->train(callbacks); }

bool Run::advance(std::int64_t steps, const RunCallbacks& callbacks) {
  return impl_->advance(steps, callbacks);
}

void Run::save() { impl_->save(); }
Trainer& Run::trainer() { return impl_->trainer(); }
const Trainer& Run::trainer() const { return impl_->trainer(); }
const std::string& Run::folder() const { return impl_->folder().path(); }

std::optional<double> Run::mean_return() const {
  if (impl_->record().evaluated_step == 0) return std::nullopt;
  return impl_->record().mean_return;
}

}  // namespace alula
