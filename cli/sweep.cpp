#include <chrono>
#include <cmath>

#include "command.h"
#include "output.h"
#include "progress.h"

namespace alula::cli {
namespace {

/// With trailing zeros, so that a column's digits line up.
std::string figure(double value) {
  if (std::isnan(value)) return "-";
  return std::abs(value) < 9999.5 ? fmt::format("{:#.5g}", value) : fmt::format("{:.0f}", value);
}

Table to_table(const Sweep& result) {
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

std::string json_setting(const SweepSetting& setting) {
  std::vector<std::string> trials;
  for (const SweepTrial& trial : setting.trials) {
    JsonFields fields = {{"seed", std::to_string(trial.seed)}, {"run", to_json(trial.run)}};
    if (trial.mean_return) fields.emplace_back("mean_return", json_number(*trial.mean_return));
    if (!trial.error.empty()) fields.emplace_back("error", to_json(trial.error));
    trials.push_back(json_object(fields));
  }
  return json_object({{"rank", setting.rank > 0 ? std::to_string(setting.rank) : "null"},
                      {"grid", json_object(json_fields(setting.grid))},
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

int print_result(const Sweep& result, int episodes, double seconds, bool as_json) {
  std::size_t trials = 0;
  int finished = 0;
  int failed = 0;
  std::vector<std::string> settings;
  for (const SweepSetting& setting : result.settings) {
    trials += setting.trials.size();
    finished += setting.finished;
    failed += setting.failed;
    if (as_json) settings.push_back(json_setting(setting));
  }
  if (as_json) {
    print_line(json_object({{"sweep", to_json(result.folder)},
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

}  // namespace

int sweep(const Call& call) {
  const bool uses_mpi = !call.has("--local") && detail::is_mpi_rank(call.hooks);
  const auto integer = [&call](const char* name, int low, int high, int fallback) {
    return static_cast<int>(call.integer(name, low, high).value_or(fallback));
  };
  const Config flags = call.config_flags();
  const SweepOptions options{
      .grid = detail::parse_grid(call.given.at("--grid"), flags),
      .seeds = integer("--seeds", 1, detail::kMostTrials, 1),
      .episodes = integer("--episodes", 1, detail::kMostEpisodes, kDefaultEpisodes),
      // Ranks on one machine may all see all its cores.
      .jobs = integer("--jobs", 0, detail::kMostJobs, uses_mpi ? 1 : 0),
      .folder = call.out_folder()};

  std::optional<Progress> progress;
  SweepCallbacks callbacks{.should_stop = detail::is_stop_requested};
  callbacks.on_message = [&progress](const std::string& text) {
    progress.reset();  // which takes the bar away
    note(text);
  };
  if (!call.has("--quiet")) {
    callbacks.on_progress = [&progress](std::int64_t steps, std::int64_t total) {
      if (!progress) progress.emplace(steps, total);
      progress->update(steps);
    };
  }
  detail::Hooks hooks = call.hooks;
  if (callbacks.on_progress) hooks.announce = callbacks.on_message;
  detail::defer_interrupts();
  const auto start = std::chrono::steady_clock::now();
  const std::optional<Sweep> result =
      detail::run_sweep(call.text("TASK"), flags, options, callbacks, hooks, uses_mpi);
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  progress.reset();
  if (!result) return kSuccess;  // rank 0 speaks for the job
  if (result->settings.empty()) return kInterrupted;
  return print_result(*result, options.episodes, elapsed.count(), call.has("--json"));
}

}  // namespace alula::cli
