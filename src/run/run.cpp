#include "alula/run.h"

#include <algorithm>
#include <chrono>
#include <limits>
#include <utility>

#include "config/config_file.h"
#include "run/evaluation.h"
#include "run/run_config.h"
#include "run/run_evaluator.h"
#include "run/run_files.h"
#include "run/run_folder.h"

namespace alula {
namespace {

using Clock = std::chrono::steady_clock;

/// The next multiple of `period`, or never if that is 0.
std::int64_t next_after(std::int64_t step, std::int64_t period) {
  constexpr std::int64_t kNever = std::numeric_limits<std::int64_t>::max();
  return period == 0 ? kNever : step + std::min(period - step % period, kNever - step);
}

/// The steps between lines of metrics, and between evaluations. No clock has a say, so equal runs
/// leave equal records.
std::pair<std::int64_t, std::int64_t> periods_of(const Settings& settings) {
  constexpr std::int64_t kLines = 100;
  constexpr std::int64_t kFewestStepsPerLine = 100;
  constexpr std::int64_t kLongRun = 1'000'000;
  const std::int64_t line = std::max(settings.steps / kLines, kFewestStepsPerLine);
  const std::int64_t lines_per_evaluation = settings.steps < kLongRun ? 10 : 5;
  return {settings.log_interval > 0 ? settings.log_interval : line,
          settings.eval_interval > 0 ? settings.eval_interval : line * lines_per_evaluation};
}

}  // namespace

/// Trains, and stops on schedule to evaluate, log and save.
struct Run::Impl {
  /// Nothing up to the trainer's present step is due.
  Impl(Trainer trained, const std::function<std::unique_ptr<Env>()>& make_evaluation_env)
      : trainer(std::move(trained)), evaluator(trainer, make_evaluation_env) {
    record.logged_step = record.evaluated_step = last_line_step = trainer.steps();
  }

  std::int64_t total() const { return trainer.impl().settings().steps; }

  void keep_files(OpenFolder folder, Config stated) {
    files = std::make_unique<RunFiles>(std::move(folder), trainer, record, std::move(stated));
    seconds = last_line_seconds = files->log().earlier_seconds();
  }

  void save() {
    if (files) files->save(seconds);
  }

  bool advance_to(std::int64_t goal, const RunCallbacks& callbacks) {
    if (files) {
      files->keep_changes(seconds);
      const std::int64_t step = trainer.steps();
      const bool is_kept = step == record.logged_step && step == files->saved_step();
      if (is_kept && step >= std::max(goal, total())) return true;
    }
    clock_read_at = Clock::now();
    const bool reached_goal = follow_schedule(goal, callbacks);
    read_clock();
    save();
    return reached_goal;
  }

  bool follow_schedule(std::int64_t goal, const RunCallbacks& callbacks) {
    const Settings& settings = trainer.impl().settings();
    const auto [log_period, evaluation_period] = periods_of(settings);
    for (std::int64_t target = -1; target != goal;) {
      const std::int64_t line = next_after(record.logged_step, log_period);
      const std::int64_t evaluation =
          next_after(record.evaluated_step, evaluator.is_enabled() ? evaluation_period : 0);
      const std::int64_t checkpoint = next_after(trainer.steps(), settings.checkpoint_interval);
      target = std::min({goal, line, evaluation, checkpoint});
      if (!trainer.impl().advance_to(target, callbacks.should_stop)) return false;

      const std::int64_t step = trainer.steps();
      const bool is_end = step >= total();
      const bool evaluates =
          evaluator.is_enabled() && (is_end || step >= evaluation) && step > record.evaluated_step;
      if ((evaluates || is_end || step >= line) && !log_line(evaluates, callbacks)) return false;
      if (step >= checkpoint && target != goal) save();
    }
    return true;
  }

  /// False if a callback says to stop. An evaluation that is cut short leaves the line due.
  bool log_line(bool evaluates, const RunCallbacks& callbacks) {
    std::optional<Metrics> metrics = evaluates ? evaluate(callbacks) : Metrics();
    if (!metrics) return false;
    const std::int64_t step = trainer.steps();
    if (step == record.logged_step) return true;
    metrics->merge(trainer.take_metrics());

    read_clock();
    (*metrics)[kSecondsMetric] = seconds;
    if (step > last_line_step && seconds > last_line_seconds) {
      (*metrics)["time/steps_per_second"] =
          static_cast<double>(step - last_line_step) / (seconds - last_line_seconds);
    }
    last_line_seconds = seconds;
    last_line_step = record.logged_step = step;
    if (files) files->log().append(step, *metrics);
    return !callbacks.on_metrics || callbacks.on_metrics(step, *metrics);
  }

  std::optional<Metrics> evaluate(const RunCallbacks& callbacks) {
    const Policy policy = trainer.policy();
    std::optional<Metrics> metrics = evaluator.measure(policy, callbacks.should_stop);
    if (!metrics) return std::nullopt;
    if (metrics->contains(std::string("eval/") + kCutShareMetric)) {
      trainer.impl().result_warnings.insert(
          "evaluation cut episodes that seemed never to end; give the environment a time limit");
    }
    const double mean_return = metrics->at(kMeanReturnMetric);
    if (files) files->keep_evaluated(policy, mean_return);
    record.mean_return = mean_return;
    record.evaluated_step = trainer.steps();
    return metrics;
  }

  void read_clock() {
    const Clock::time_point now = Clock::now();
    seconds += std::chrono::duration<double>(now - std::exchange(clock_read_at, now)).count();
  }

  Trainer trainer;
  RunEvaluator evaluator;
  RunRecord record;
  std::unique_ptr<RunFiles> files;  // null without a folder
  double seconds = 0;               // spent training, over the whole run
  Clock::time_point clock_read_at;
  std::int64_t last_line_step;
  double last_line_seconds = 0;
};

Run::Run(Trainer trainer, const RunParts& parts)
    : impl_(std::make_unique<Impl>(std::move(trainer), parts.make_evaluation_env)) {}

Run Run::start(const Config& config, const std::string& folder, RunParts parts) {
  Run run(Trainer(config, std::move(parts.env), std::move(parts.teacher)), parts);
  run.keep_in(folder, false);
  return run;
}

void Run::keep_in(const std::string& folder, bool overwrites) {
  const Config& resolved = trainer().config();
  parse_config(resolved.to_toml(), "this run could not be resumed from its config.toml");
  if (overwrites) {
    remove_run(folder, {resolved.initial_policy.value_or(""), resolved.teacher.value_or("")});
  }
  impl_->keep_files(RunFiles::create(trainer(), folder), resolved);
}

void Run::change(const Config& changes, std::unique_ptr<Env> env) {
  const std::size_t earlier = trainer().impl().changes.size();
  change_settings(trainer(), changes, std::move(env));
  if (trainer().impl().changes.size() > earlier) save();
}

Run Run::resume(const std::string& folder, std::optional<std::int64_t> steps, RunParts parts) {
  OpenFolder opened = open_run_folder(folder);
  auto [trainer, stored, has_env_state, stored_config] =
      load_checkpoint(ByteSource::open(opened.file(kCheckpointFile)), std::move(parts.env),
                      std::move(parts.teacher));
  RunRecord record = stored ? std::move(*stored) : RunRecord();
  if (!stored) record.logged_step = trainer.steps();  // Trainer::save wrote it
  Config stated = apply_run_config(path_in(folder, kConfigFile), steps, record.env_has_changed,
                                   stored_config, trainer);
  move_to_device(trainer, parts.device.value_or(stated.device.value_or("cpu")));

  Run run(std::move(trainer), parts);
  if (!has_env_state) RunFiles::keep_later_results(opened, run.trainer(), record);
  run.impl_->record = std::move(record);
  run.impl_->keep_files(std::move(opened), std::move(stated));
  run.impl_->files->repair();
  return run;
}

bool Run::exists(const std::string& folder) { return holds_run(folder); }

Run::Run(Run&& other) noexcept = default;
Run& Run::operator=(Run&& other) noexcept = default;
Run::~Run() = default;

bool Run::train(const RunCallbacks& callbacks) {
  return impl_->advance_to(impl_->total(), callbacks);
}

bool Run::advance(std::int64_t steps, const RunCallbacks& callbacks) {
  const std::int64_t goal = trainer().impl().goal_after(steps);
  if (goal > impl_->total()) trainer().impl().set_total_steps(goal);
  return impl_->advance_to(goal, callbacks);
}

void Run::save() { impl_->save(); }
Trainer& Run::trainer() { return impl_->trainer; }
const Trainer& Run::trainer() const { return impl_->trainer; }
const std::string& Run::folder() const { return impl_->files->path(); }

std::optional<double> Run::mean_return() const {
  if (impl_->record.evaluated_step == 0) return std::nullopt;
  return impl_->record.mean_return;
}

}  // namespace alula
