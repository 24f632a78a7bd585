// train and resume.

#include <chrono>

#include "alula/errors.h"
#include "command.h"
#include "output.h"
#include "progress.h"

namespace alula::cli {
namespace {

bool train_with_progress(Run& run) {
  const Config& config = run.trainer().config();
  note(fmt::format("Training {} on {} with seed {} in {}", config.algorithm.value_or(""),
                   config.task.value_or(""), config.seed.value_or(0), run.folder()));
  Progress progress(run.trainer().steps(), config.steps.value_or(0));
  const auto on_metrics = [&](std::int64_t /*step*/, const Metrics& metrics) {
    progress.record(metrics);
    return true;
  };
  const auto should_stop = [&] {
    progress.update(run.trainer().steps());
    return detail::is_stop_requested();
  };
  return run.train({.on_metrics = on_metrics, .should_stop = should_stop});
}

void note_stages(const detail::Remarks& remarks, double seconds) {
  const auto show = [&](const std::string& name, double part) {
    note(fmt::format("{:<12}{:9.3f} s{:5.0f}%", name, part, 100 * part / seconds));
    return part;
  };
  double other = seconds;
  for (const auto& [name, part] : remarks.stage_seconds) other -= show(name, part);
  if (!remarks.stage_seconds.empty()) show("other", other);
}

void print_run(const Run& run, double seconds, bool as_json) {
  const std::int64_t steps = run.trainer().steps();
  const std::optional<double> mean = run.mean_return();
  if (!as_json) {
    return print_line(fmt::format("{}: at step {} after {:.2f} s{}", run.folder(), steps, seconds,
                                  mean ? fmt::format(", mean return {:.5g}", *mean) : ""));
  }
  JsonFields fields = {
      {"run", to_json(run.folder())}, {"steps", to_json(steps)}, {"seconds", json_number(seconds)}};
  if (mean) fields.emplace_back("mean_return", json_number(*mean));
  print_line(json_object(fields));
}

int train_and_report(Run& run, const Call& call) {
  warn(detail::remarks_of(run.trainer()).setup_warning);
  const auto start = std::chrono::steady_clock::now();
  const bool is_finished = call.has("--quiet")
                               ? run.train({.should_stop = detail::is_stop_requested})
                               : train_with_progress(run);
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  const detail::Remarks remarks = detail::remarks_of(run.trainer());
  warn(remarks.result_warning);
  if (is_finished) warn(detail::crash_warning(run.trainer().policy()));
  note_stages(remarks, elapsed.count());
  print_run(run, elapsed.count(), call.has("--json"));
  if (is_finished) return kSuccess;
  note(fmt::format("Interrupted and saved. To go on: {} resume {}", shell_word(call.program),
                   shell_word(run.folder())));
  return kInterrupted;
}

/// Nothing if config.toml is missing, which Run::resume mends, or damaged, which it reports.
std::optional<Config> stored_config(const std::string& folder) {
  try {
    return Config::load(folder + "/config.toml");
  } catch (const Error&) {
    return std::nullopt;
  }
}

Run start(const Call& call) {
  const std::string folder = call.out_folder();
  if (call.has("--overwrite") && folder.empty()) {
    throw ConfigError("--overwrite replaces the run in the folder that --out names; give that too");
  }
  return detail::start_run(call.text("TASK"), call.config_flags(), folder, call.has("--overwrite"),
                           call.hooks);
}

Run reopen(const Call& call) {
  Config flags;
  flags.steps = call.integer("--steps", 1);
  if (call.has("--threads")) flags.set("threads", call.text("--threads"));
  const std::optional<Config> before = stored_config(call.text("RUN"));
  Run run = detail::resume_run(call.text("RUN"), call.with_settings(flags), call.hooks);

  const std::string schedule = run.trainer().config().lr_schedule.value_or("");
  const std::int64_t total = run.trainer().config().steps.value_or(0);
  if ((schedule == "linear" || schedule == "cosine") && before && before->steps != total) {
    note(
        fmt::format("The {} schedule of the learning rate is stretched to the new total, {} steps.",
                    schedule, total));
  }
  if (run.trainer().steps() >= total && !call.has("--quiet")) {
    note("The run has all its steps already; --steps N extends it to a total of N.");
  }
  return run;
}

int open_and_train(Run (&open)(const Call&), Call call) {
  if (!call.has("--mpi")) {
    Run run = open(call);
    return train_and_report(run, call);
  }
  call.hooks.ranks = detail::join_job(call.hooks);
  if (call.hooks.ranks->rank() > 0) {
    detail::follow_rank_0(call.hooks);
    return kSuccess;
  }
  std::optional<Run> run;
  try {
    run.emplace(open(call));
  } catch (...) {
    detail::dismiss_ranks(call.hooks);
    throw;
  }
  // From here on, the others may be within a step; after an error, the launcher ends them.
  detail::lead_ranks(run->trainer(), call.hooks);
  const int status = train_and_report(*run, call);
  detail::dismiss_ranks(call.hooks);
  return status;
}

}  // namespace

int train(const Call& call) { return open_and_train(start, call); }
int resume(const Call& call) { return open_and_train(reopen, call); }

}  // namespace alula::cli
