#include "training.h"

#include <fmt/format.h>

#include <chrono>
#include <numeric>

#include "alula/evaluate.h"
#include "output.h"
#include "progress.h"
#include "run/engine.h"
#include "signals.h"

namespace alula::cli {
namespace {

bool train_with_progress(Run& run) {
  const Settings& settings = run.trainer().engine().settings();
  note(fmt::format("Training {} on {} with seed {} in {}", settings.algorithm, settings.task,
                   settings.seed, run.folder()));
  Progress progress(run.trainer().steps(), settings.steps);
  const auto on_metrics = [&](std::int64_t /*step*/, const Metrics& metrics) {
    progress.record(metrics);
    return true;
  };
  const auto should_stop = [&] {
    progress.update(run.trainer().steps());
    return is_stop_requested();
  };
  return run.train({.on_metrics = on_metrics, .should_stop = should_stop});
}

void report_json(const Run& run, double seconds) {
  JsonFields fields = {{"run", json_string(run.folder())},
                       {"steps", std::to_string(run.trainer().steps())},
                       {"seconds", json_number(seconds)}};
  if (const auto mean = run.mean_return()) fields.emplace_back("mean_return", json_number(*mean));
  print_line(json_object(fields));
}

void report_text(const Run& run, double seconds) {
  const std::optional<double> mean = run.mean_return();
  print_line(fmt::format("{}: at step {} after {:.2f} s{}", run.folder(), run.trainer().steps(),
                         seconds, mean ? fmt::format(", mean return {:.5g}", *mean) : ""));
}

void report_stages(const StageTimes::Seconds& stages, double seconds) {
  const auto show = [&](const char* name, double part) {
    note(fmt::format("{:<12}{:9.3f} s{:5.0f}%", name, part, 100 * part / seconds));
  };
  for (std::size_t i = 0; i < stages.size(); ++i) show(kStageNames.at(i), stages.at(i));
  show("other", seconds - std::accumulate(stages.begin(), stages.end(), 0.0));
}

}  // namespace

Option quiet_option() { return {"--quiet", "", "Show no progress"}; }

int train_and_report(Run& run, const Arguments& arguments) {
  const Engine& engine = run.trainer().engine();
  warn(engine.setup_warning());
  const auto start = std::chrono::steady_clock::now();
  const bool is_finished = arguments.has("--quiet") ? run.train({.should_stop = is_stop_requested})
                                                    : train_with_progress(run);
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  warn(engine.result_warning());
  if (is_finished) warn(crash_warning(run.trainer().policy()));
  if (engine.settings().profile) report_stages(engine.stage_times().seconds(), elapsed.count());
  if (arguments.has("--json")) {
    report_json(run, elapsed.count());
  } else {
    report_text(run, elapsed.count());
  }
  if (is_finished) return kSuccess;
  note(fmt::format("Interrupted and saved. To go on: alula resume {}", shell_word(run.folder())));
  return kInterrupted;
}

}  // namespace alula::cli
