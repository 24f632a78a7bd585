#include <fmt/format.h>

#include <chrono>
#include <cmath>

#include "alula/errors.h"
#include "alula/sweep.h"
#include "command.h"
#include "output.h"
#include "progress.h"
#include "setup.h"
#include "signals.h"
#include "training.h"

namespace alula::cli {
namespace {

std::string figure(double value) { return std::isnan(value) ? "-" : fmt::format("{:.5g}", value); }

Table to_table(const SweepResult& result) {
  Table table = {{"RANK"}};
  for (const auto& [key, value] : result.settings.front().grid) table[0].push_back(key);
  table[0].insert(table[0].end(), {"IQM", "95% INTERVAL", "MEAN", "MIN", "MAX", "SEEDS"});
  for (const SweepSetting& each : result.settings) {
    auto& row = table.emplace_back(1, each.rank > 0 ? std::to_string(each.rank) : "-");
    for (const auto& [key, value] : each.grid) row.push_back(detail::to_text(value));
    const std::string interval = figure(each.ci_low) + " to " + figure(each.ci_high);
    const std::string failures = each.failed > 0 ? fmt::format(", {} failed", each.failed) : "";
    row.insert(row.end(), {figure(each.iqm), std::isnan(each.ci_low) ? "-" : interval,
                           figure(each.mean), figure(each.min), figure(each.max),
                           fmt::format("{}/{}{}", each.finished, each.trials.size(), failures)});
  }
  return table;
}

std::string to_json(const SweepSetting& setting) {
  JsonFields grid;
  for (const auto& [key, value] : setting.grid) grid.emplace_back(key, json_value(value));
  std::vector<std::string> trials;
  for (const SweepTrial& trial : setting.trials) {
    JsonFields fields = {{"seed", std::to_string(trial.seed)}, {"run", json_string(trial.run)}};
    if (trial.mean_return) fields.emplace_back("mean_return", json_number(*trial.mean_return));
    if (!trial.error.empty()) fields.emplace_back("error", json_string(trial.error));
    trials.push_back(json_object(fields));
  }
  return json_object({{"rank", setting.rank > 0 ? std::to_string(setting.rank) : "null"},
                      {"grid", json_object(grid)},
                      {"iqm", json_number(setting.iqm)},
                      {"ci_low", json_number(setting.ci_low)},
                      {"ci_high", json_number(setting.ci_high)},
                      {"mean", json_number(setting.mean)},
                      {"min", json_number(setting.min)},
                      {"max", json_number(setting.max)},
                      {"finished", std::to_string(setting.finished)},
                      {"failed", std::to_string(setting.failed)},
                      {"trials", json_array(trials)}});
}

int print_result(const SweepResult& result, int episodes, double seconds, bool as_json) {
  std::size_t trials = 0;
  int finished = 0;
  int failed = 0;
  std::vector<std::string> settings;
  for (const SweepSetting& setting : result.settings) {
    trials += setting.trials.size();
    finished += setting.finished;
    failed += setting.failed;
    if (as_json) settings.push_back(to_json(setting));
  }
  if (as_json) {
    print_line(json_object({{"sweep", json_string(result.folder)},
                            {"seconds", json_number(seconds)},
                            {"episodes", std::to_string(episodes)},
                            {"settings", json_array(settings)}}));
  } else {
    print_line(fmt::format("{}: {}/{} trials after {:.2f} s; mean returns over {} episodes",
                           result.folder, finished, trials, seconds, episodes));
    print_table(to_table(result));
  }
  if (result.is_interrupted) {
    note("Interrupted and saved. The same command finishes what is missing.");
    return kInterrupted;
  }
  if (failed == 0) return kSuccess;
  note(fmt::format("{} of {} trials failed. The same command tries them again.", failed, trials));
  return kRunFailed;
}

int sweep(const Arguments& arguments, const Hooks& hooks) {
  const bool uses_mpi = !arguments.has("--local") && detail::is_mpi_rank(hooks);
  const auto integer = [&arguments](const char* name, int low, int high, int fallback) {
    return static_cast<int>(arguments.integer(name, low, high).value_or(fallback));
  };
  const Config flags = config_flags(arguments);
  const SweepOptions options{
      .grid = detail::parse_grid(arguments.all("--grid"), flags),
      .seeds = integer("--seeds", 1, detail::kMostTrials, 1),
      .episodes = integer("--episodes", 1, detail::kMostEpisodes, kDefaultEpisodes),
      // Ranks on one machine may all see all its cores.
      .jobs = integer("--jobs", 0, detail::kMostJobs, uses_mpi ? 1 : 0),
      .folder = out_folder(arguments)};

  std::optional<Progress> progress;
  SweepCallbacks callbacks{.should_stop = is_stop_requested};
  callbacks.on_message = [&progress](const std::string& text) {
    progress.reset();  // which takes the bar away
    note(text);
  };
  if (!arguments.has("--quiet")) {
    callbacks.on_progress = [&progress](std::int64_t steps, std::int64_t total) {
      if (!progress) progress.emplace(steps, total);
      progress->update(steps);
    };
  }
  defer_interrupts();
  const auto start = std::chrono::steady_clock::now();
  const std::optional<SweepResult> result =
      detail::run_sweep(arguments.text("TASK"), flags, options, callbacks, hooks, uses_mpi);
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  progress.reset();
  if (!result) return kSuccess;  // rank 0 speaks for the job
  if (result->settings.empty()) return kInterrupted;
  return print_result(*result, options.episodes, elapsed.count(), arguments.has("--json"));
}

}  // namespace

Command sweep_command() {
  std::vector<Option> options = config_options();
  for (Option& option : options) {
    if (option.name == "--seed") option.help = "The first seed";
    if (option.name == "--threads") option.help = "Threads for each trial; 1 by default";
  }
  options.insert(
      options.end(),
      {{"--seeds", "N", "Trials of each setting, counting up from --seed", true},
       {"--grid", "KEY=V1,V2", "Values to try, with all those of other keys; may be repeated"},
       {"--episodes", "N",
        fmt::format("Episodes that score a trial; {} by default", kDefaultEpisodes)},
       {"--out", "DIR", "The sweep's folder; runs/TASK-sweep-HASH by default"},
       {"--jobs", "N",
        "Trials at once; 0, the default, for all cores. Under MPI it is per rank, and 1 by "
        "default"},
       {"--local", "", "Use this process's own workers, even if it is an MPI rank"},
       quiet_option(),
       json_option()});
  return {"sweep", "Train several seeds of a grid of settings, and rank them", options, sweep};
}

}  // namespace alula::cli
