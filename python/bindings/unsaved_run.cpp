#include "unsaved_run.h"

#include <algorithm>
#include <utility>

#include "io/metrics_log.h"
#include "train/engine.h"
#include "train/run_schedule.h"

namespace alula::python {

using Clock = std::chrono::steady_clock;

UnsavedRun::UnsavedRun(Trainer trainer,
                       const std::function<std::unique_ptr<Env>()>& make_evaluation_env)
    : trainer_(std::move(trainer)),
      evaluator_(trainer_.engine(), make_evaluation_env),
      reported_step_(trainer_.steps()),
      evaluated_step_(trainer_.steps()) {}

bool UnsavedRun::train(const RunCallbacks& callbacks) {
  return advance_to(trainer_.engine().settings().steps, callbacks);
}

bool UnsavedRun::advance(std::int64_t steps, const RunCallbacks& callbacks) {
  Engine& engine = trainer_.engine();
  const std::int64_t goal = engine.goal_after(steps);
  if (goal > engine.settings().steps) engine.set_total_steps(goal);
  return advance_to(goal, callbacks);
}

bool UnsavedRun::advance_to(std::int64_t goal, const RunCallbacks& callbacks) {
  Engine& engine = trainer_.engine();
  const RunSchedule schedule = make_schedule(engine.settings(), evaluator_.is_enabled());
  clock_read_at_ = Clock::now();
  bool goes_on = true;
  for (std::int64_t target = -1; goes_on && target != goal;) {
    const std::int64_t line = schedule.log.next_after(reported_step_);
    const std::int64_t evaluation = schedule.evaluation.next_after(evaluated_step_);
    target = std::min({goal, line, evaluation});
    goes_on = engine.advance_to(target, callbacks.should_stop);
    const std::int64_t step = engine.steps();
    const bool is_due = step >= std::min({line, evaluation, engine.settings().steps});
    if (!goes_on || !is_due) continue;
    const bool evaluates = evaluator_.is_enabled() && step > evaluated_step_ &&
                           step >= std::min(evaluation, engine.settings().steps);
    goes_on = report(evaluates, callbacks);
  }
  read_clock();
  return goes_on;
}

bool UnsavedRun::report(bool evaluates, const RunCallbacks& callbacks) {
  const std::int64_t step = trainer_.steps();
  std::optional<Metrics> metrics =
      evaluates ? evaluator_.measure(trainer_.policy(), callbacks.should_stop) : Metrics();
  if (!metrics) return false;
  if (evaluates) evaluated_step_ = step;
  if (step == reported_step_) return true;
  metrics->merge(trainer_.take_metrics());

  read_clock();
  (*metrics)[kSecondsMetric] = seconds_;
  (*metrics)["time/steps_per_second"] =
      static_cast<double>(step - reported_step_) / (seconds_ - reported_seconds_);
  reported_step_ = step;
  reported_seconds_ = seconds_;
  return callbacks.on_metrics(step, *metrics);
}

void UnsavedRun::read_clock() {
  const Clock::time_point now = Clock::now();
  seconds_ += std::chrono::duration<double>(now - std::exchange(clock_read_at_, now)).count();
}

}  // namespace alula::python
