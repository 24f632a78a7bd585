#include "run/run_loop.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "formats/metrics_log.h"
#include "run/engine.h"
#include "run/evaluation.h"

namespace alula {
namespace {

using Clock = std::chrono::steady_clock;

/// Something that is due at each multiple of `steps`, or never if that is 0.
struct Period {
  std::int64_t steps = 0;

  std::int64_t next_after(std::int64_t step) const {
    constexpr std::int64_t kNever = std::numeric_limits<std::int64_t>::max();
    return steps == 0 ? kNever : step + std::min(steps - step % steps, kNever - step);
  }
};

/// When a run logs, evaluates and saves. No clock has a say, so equal runs leave equal records.
struct RunSchedule {
  Period log;
  Period evaluation;
  Period checkpoint;
};

RunSchedule make_schedule(const Settings& settings, bool evaluates) {
  constexpr std::int64_t kLines = 100;
  constexpr std::int64_t kFewestStepsPerLine = 100;
  constexpr std::int64_t kLongRun = 1'000'000;
  const std::int64_t line = std::max(settings.steps / kLines, kFewestStepsPerLine);
  const std::int64_t lines_per_evaluation = settings.steps < kLongRun ? 10 : 5;
  const std::int64_t evaluation =
      settings.eval_interval > 0 ? settings.eval_interval : line * lines_per_evaluation;
  return {.log = {settings.log_interval > 0 ? settings.log_interval : line},
          .evaluation = {evaluates ? evaluation : 0},
          .checkpoint = {settings.checkpoint_interval}};
}

RunRecord record_at(std::int64_t step) {
  RunRecord record;
  record.logged_step = record.evaluated_step = step;
  return record;
}

}  // namespace

RunLoop::RunLoop(Trainer trainer, RunEvaluator evaluator, std::optional<RunRecord> record)
    : trainer_(std::move(trainer)),
      evaluator_(std::move(evaluator)),
      record_(record ? std::move(*record) : record_at(trainer_.steps())),
      last_line_{trainer_.steps(), 0} {}

std::int64_t RunLoop::total() const { return trainer_.engine().settings().steps; }

bool RunLoop::advance(std::int64_t steps, const RunCallbacks& callbacks) {
  Engine& engine = trainer_.engine();
  const std::int64_t goal = engine.goal_after(steps);
  if (goal > total()) engine.set_total_steps(goal);
  return advance_to(goal, callbacks);
}

bool RunLoop::advance_to(std::int64_t goal, const RunCallbacks& callbacks) {
  clock_read_at_ = Clock::now();
  const bool reached_goal = follow_schedule(goal, callbacks);
  read_clock();
  return reached_goal;
}

bool RunLoop::follow_schedule(std::int64_t goal, const RunCallbacks& callbacks) {
  Engine& engine = trainer_.engine();
  const RunSchedule schedule = make_schedule(engine.settings(), evaluator_.is_enabled());
  for (std::int64_t target = -1; target != goal;) {
    const std::int64_t line = schedule.log.next_after(record_.logged_step);
    const std::int64_t evaluation = schedule.evaluation.next_after(record_.evaluated_step);
    const std::int64_t checkpoint = schedule.checkpoint.next_after(engine.steps());
    target = std::min({goal, line, evaluation, checkpoint});
    if (!engine.advance_to(target, callbacks.should_stop)) return false;

    const std::int64_t step = engine.steps();
    const bool is_end = step >= total();
    const bool evaluates =
        evaluator_.is_enabled() && (is_end || step >= evaluation) && step > record_.evaluated_step;
    if ((evaluates || is_end || step >= line) && !log_line(evaluates, callbacks)) return false;
    if (step >= checkpoint && target != goal) save();
  }
  return true;
}

/// False if a callback says to stop. An evaluation that is cut short leaves the line due.
bool RunLoop::log_line(bool evaluates, const RunCallbacks& callbacks) {
  std::optional<Metrics> metrics = evaluates ? evaluate(callbacks) : Metrics();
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
  keep_line(step, *metrics);
  return !callbacks.on_metrics || callbacks.on_metrics(step, *metrics);
}

std::optional<Metrics> RunLoop::evaluate(const RunCallbacks& callbacks) {
  const Policy policy = trainer_.policy();
  std::optional<Metrics> metrics = evaluator_.measure(policy, callbacks.should_stop);
  if (!metrics) return std::nullopt;
  if (metrics->contains(std::string("eval/") + kCutShareMetric)) {
    trainer_.engine().add_result_warning(
        "evaluation cut episodes that seemed never to end; give the environment a time limit");
  }
  const double mean_return = metrics->at(kMeanReturnMetric);
  keep_evaluated(policy, mean_return);
  record_.mean_return = mean_return;
  record_.evaluated_step = trainer_.steps();
  return metrics;
}

void RunLoop::read_clock() {
  const Clock::time_point now = Clock::now();
  seconds_ += std::chrono::duration<double>(now - std::exchange(clock_read_at_, now)).count();
}

}  // namespace alula
