#include "alula/run.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <ctime>
#include <filesystem>

#include "io/metrics_log.h"
#include "policy/policy_file.h"
#include "train/checkpoint.h"
#include "train/engine.h"
#include "train/run_config.h"
#include "train/run_evaluator.h"
#include "train/run_folder.h"
#include "train/run_schedule.h"

// The checkpoint alone is the run. Whatever else the folder holds is cut back to it or written
// again from it on resuming, so a kill may come between any two writes. The one exception is a new
// total of steps, which holds from the moment that config.toml has it. Where the steps after the
// checkpoint cannot be repeated, what they left is first set aside.

namespace alula {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;

/// Until a run is this old, only its checkpoints wait for the disk: to repeat it is quicker.
constexpr double kSecondsWorthSyncing = 2;

/// Makes the file hold `bytes`, or not exist if there are none.
void repair_file(const std::string& path, const std::string& bytes) {
  std::error_code ignored;
  if (bytes.empty()) {
    fs::remove(path, ignored);
  } else if (!fs::is_regular_file(path, ignored) || read_file(path) != bytes) {
    write_file(path, bytes, Durability::kCached);
  }
}

/// Whether cutting the folder back to its checkpoint would take anything away.
bool is_ahead_of(const RunFolder& folder, const Trainer& trainer, const RunRecord& record) {
  const auto differs = [&folder](std::string_view name, const std::string& bytes) {
    std::error_code ignored;
    return fs::is_regular_file(folder.file(name), ignored) && read_file(folder.file(name)) != bytes;
  };
  return has_lines_after(folder.file(kMetricsFile), record.logged_step) ||
         differs(kBestPolicyFile, record.best_policy) ||
         differs(kPolicyFile, policy_to_bytes(trainer.policy()));
}

std::string safe_in_a_path(std::string_view label) {
  constexpr std::size_t kLongest = 64;
  constexpr std::string_view kSafe =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-";
  std::string name(label.substr(0, kLongest));
  std::replace_if(
      name.begin(), name.end(),
      [&](char letter) { return kSafe.find(letter) == std::string_view::npos; }, '_');
  return name.empty() ? "env" : name;
}

std::string local_time() {
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  localtime_r(&now, &parts);
  std::array<char, 32> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%Y%m%d-%H%M%S", &parts)};
}

RunFolder create_run(const Trainer& trainer, const std::string& wanted) {
  const auto fill = [&trainer](const std::string& folder) {
    const RunRecord record;
    save_checkpoint(trainer, path_in(folder, kCheckpointFile), &record, Durability::kCached);
    write_file(path_in(folder, kConfigFile), trainer.config().to_toml(), Durability::kCached);
  };
  // Runs that start within one second race for the default name; each round has a winner.
  constexpr int kRounds = 1000;
  for (int round = 1;; ++round) {
    const std::string path = wanted.empty() ? Run::default_folder(trainer.config()) : wanted;
    const std::string numbered = round == 1 ? path : fmt::format("{}-{}", path, round);
    if (auto folder = RunFolder::create(numbered, fill)) return std::move(*folder);
    if (!wanted.empty() || round == kRounds) RunFolder::refuse(numbered);
  }
}

}  // namespace

class Run::Impl {
 public:
  /// The trainer and record are as in the folder's checkpoint, and `stated` as in its config.toml.
  Impl(RunFolder folder, Trainer trainer, RunEvaluator evaluator, RunRecord record, Config stated)
      : folder_(std::move(folder)),
        trainer_(std::move(trainer)),
        evaluator_(std::move(evaluator)),
        record_(std::move(record)),
        stated_(std::move(stated)),
        saved_env_(trainer_.config().env),
        saved_step_(trainer_.steps()),
        log_(folder_.file(kMetricsFile), folder_.file(kEventsFile), record_.logged_step),
        seconds_(log_.earlier_seconds()),
        last_line_{trainer_.steps(), seconds_} {}

  Trainer& trainer() { return trainer_; }
  const RunFolder& folder() const { return folder_; }
  const RunRecord& record() const { return record_; }

  void repair_files() {
    repair_file(folder_.file(kPolicyFile), policy_to_bytes(trainer_.policy()));
    repair_file(folder_.file(kBestPolicyFile), record_.best_policy);
    state_total();
  }

  bool advance_to(std::int64_t goal, const RunCallbacks& callbacks) {
    state_total();
    // No callback would make this change again after a kill.
    if (trainer_.config().env != saved_env_) save();
    const std::int64_t step = trainer_.steps();
    if (step >= std::max(goal, total()) && step == record_.logged_step && step == saved_step_) {
      return true;
    }
    clock_read_at_ = Clock::now();
    const bool reached_goal = train_to(goal, callbacks);
    read_clock();
    save();
    return reached_goal;
  }

  void save() {
    const bool is_worth_syncing = seconds_ >= kSecondsWorthSyncing;
    state_total();
    // The small files go first: they may still fit on a disk where the checkpoint does not.
    write_file(folder_.file(kPolicyFile), policy_to_bytes(trainer_.policy()),
               is_worth_syncing ? Durability::kSync : Durability::kCached);
    if (is_worth_syncing) log_.sync();
    record_.env_has_changed = trainer_.config().env != stated_.env;
    save_checkpoint(trainer_, folder_.file(kCheckpointFile), &record_, Durability::kSync);
    saved_env_ = trainer_.config().env;
    saved_step_ = trainer_.steps();
  }

 private:
  struct Moment {
    std::int64_t step;
    double seconds;
  };

  std::int64_t total() const { return trainer_.engine().settings().steps; }

  /// config.toml keeps the task parameters that the run began with, so only its total follows.
  void state_total() {
    if (stated_.steps == total()) return;
    Config stated = stated_;
    stated.steps = total();
    write_file(folder_.file(kConfigFile), stated.to_toml());
    stated_ = std::move(stated);
  }

  bool train_to(std::int64_t goal, const RunCallbacks& callbacks) {
    Engine& engine = trainer_.engine();
    const RunSchedule schedule = make_schedule(engine.settings(), evaluator_.is_enabled());
    for (std::int64_t target = -1; target != goal;) {
      const std::int64_t line = schedule.log.next_after(record_.logged_step);
      const std::int64_t evaluation = schedule.evaluation.next_after(record_.evaluated_step);
      const std::int64_t checkpoint = schedule.checkpoint.next_after(saved_step_);
      target = std::min({goal, line, evaluation, checkpoint});
      if (!engine.advance_to(target, callbacks.should_stop)) return false;

      const std::int64_t step = engine.steps();
      const bool is_end = step >= total();
      const bool evaluates = evaluator_.is_enabled() && (is_end || step >= evaluation) &&
                             step > record_.evaluated_step;
      if ((evaluates || is_end || step >= line) && !log_line(evaluates, callbacks)) return false;
      if (step >= checkpoint && target != goal) save();
    }
    return true;
  }

  /// False if a callback says to stop. An evaluation that is cut short leaves the line due.
  bool log_line(bool evaluates, const RunCallbacks& callbacks) {
    std::optional<Metrics> metrics = evaluates ? evaluate(callbacks.should_stop) : Metrics();
    if (!metrics) return false;
    const std::int64_t step = trainer_.steps();
    if (step == record_.logged_step) return true;
    metrics->merge(trainer_.take_metrics());

    read_clock();
    (*metrics)[kSecondsMetric] = seconds_;
    if (step > last_line_.step && seconds_ > last_line_.seconds) {
      (*metrics)["time/steps_per_second"] =
          static_cast<double>(step - last_line_.step) / (seconds_ - last_line_.seconds);
    }
    last_line_ = {step, seconds_};
    record_.logged_step = step;
    log_.append(step, *metrics);
    return !callbacks.on_metrics || callbacks.on_metrics(step, *metrics);
  }

  std::optional<Metrics> evaluate(const std::function<bool()>& should_stop) {
    const Policy policy = trainer_.policy();
    std::optional<Metrics> metrics = evaluator_.measure(policy, should_stop);
    if (!metrics) return std::nullopt;
    const double mean_return = metrics->at(kMeanReturnMetric);
    std::string bytes = policy_to_bytes(policy);
    write_file(folder_.file(kPolicyFile), bytes, Durability::kCached);
    if (mean_return > record_.best_return) {
      write_file(folder_.file(kBestPolicyFile), bytes, Durability::kCached);
      record_.best_return = mean_return;
      record_.best_policy = std::move(bytes);
    }
    record_.mean_return = mean_return;
    record_.evaluated_step = trainer_.steps();
    return metrics;
  }

  void read_clock() {
    const Clock::time_point now = Clock::now();
    seconds_ += std::chrono::duration<double>(now - std::exchange(clock_read_at_, now)).count();
  }

  RunFolder folder_;
  Trainer trainer_;
  RunEvaluator evaluator_;
  RunRecord record_;
  Config stated_;
  Parameters saved_env_;
  std::int64_t saved_step_;
  MetricsLog log_;
  double seconds_;  // spent in advance_to, over the whole run
  Clock::time_point clock_read_at_;
  Moment last_line_;
};

Run Run::start(const Config& config, const std::string& folder, RunParts parts) {
  Trainer trainer(config, std::move(parts.env), std::move(parts.teacher));
  RunEvaluator evaluator(trainer.engine(), parts.make_evaluation_env);
  RunFolder created = create_run(trainer, folder);
  Config stated = trainer.config();
  return Run(std::make_unique<Impl>(std::move(created), std::move(trainer), std::move(evaluator),
                                    RunRecord(), std::move(stated)));
}

Run Run::resume(const std::string& folder, std::optional<std::int64_t> steps, RunParts parts) {
  RunFolder opened = RunFolder::open(folder);
  auto [trainer, stored, has_env_state] =
      load_checkpoint(ByteSource::open(path_in(folder, kCheckpointFile)), std::move(parts.env),
                      std::move(parts.teacher));
  RunRecord record = stored ? std::move(*stored) : RunRecord();
  if (!stored) record.logged_step = trainer.steps();  // Trainer::save wrote it

  std::optional<Config> stated = apply_run_config(path_in(folder, kConfigFile), steps,
                                                  record.env_has_changed, trainer.engine());
  RunEvaluator evaluator(trainer.engine(), parts.make_evaluation_env);
  if (!stated || *stated == Config()) {  // a power cut can leave it empty
    stated = trainer.config();
    stated->steps.reset();  // which has the file written
  }
  if (!has_env_state && is_ahead_of(opened, trainer, record)) opened.set_results_aside();
  auto impl = std::make_unique<Impl>(std::move(opened), std::move(trainer), std::move(evaluator),
                                     std::move(record), std::move(*stated));
  impl->repair_files();
  return Run(std::move(impl));
}

bool Run::exists(const std::string& folder) { return holds_run(folder); }

std::string Run::default_folder(const Config& resolved) {
  const std::string stem =
      fmt::format("runs/{}-{}-{}", safe_in_a_path(resolved.task.value_or("")),
                  safe_in_a_path(resolved.algorithm.value_or("sac")), local_time());
  std::string path = stem;
  std::error_code ignored;
  for (int number = 2; fs::exists(path, ignored); ++number) {
    path = fmt::format("{}-{}", stem, number);
  }
  return path;
}

Run::Run(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
Run::Run(Run&& other) noexcept = default;
Run& Run::operator=(Run&& other) noexcept = default;
Run::~Run() = default;

bool Run::train(const RunCallbacks& callbacks) {
  return impl_->advance_to(trainer().engine().settings().steps, callbacks);
}

bool Run::advance(std::int64_t steps, const RunCallbacks& callbacks) {
  Engine& engine = trainer().engine();
  const std::int64_t goal = engine.goal_after(steps);
  if (goal > engine.settings().steps) engine.set_total_steps(goal);
  return impl_->advance_to(goal, callbacks);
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
