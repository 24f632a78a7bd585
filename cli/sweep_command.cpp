#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <set>

#include "alula/errors.h"
#include "alula/version.h"
#include "command.h"
#include "core/machine.h"
#include "output.h"
#include "progress.h"
#include "signals.h"
#include "sweep/folder.h"
#include "sweep_crew.h"
#include "sweep_output.h"
#include "sweep_plan.h"
#include "sweep_trial.h"
#include "train/run_folder.h"
#include "training.h"

namespace alula::cli {
namespace {

using sweep::Plan;
using Results = std::vector<sweep::TrialResult>;

constexpr int kMostJobs = 4096;

/// `jobs`, or for 0 as many trials as the cores can carry.
int count_workers(const Plan& plan, int jobs) {
  const int threads = std::max(plan.settings.front().config.threads.value_or(1), 1);
  return std::clamp(jobs > 0 ? jobs : available_cores() / threads, 1, plan.trials());
}

/// Builds each setting's trainer, since only that shows some mistakes, and throws the first.
/// Returns the bytes that the largest trial needs, or nothing if interrupted.
std::optional<double> check_settings(const Plan& plan, Crew& crew) {
  std::vector<Job> jobs;
  for (int i = 0; i < static_cast<int>(plan.settings.size()); ++i) {
    jobs.push_back({Job::Kind::kCheckSetting, i});
  }
  double most_bytes = 1;
  std::optional<Outcome> first_error;
  const auto on_outcome = [&](const Outcome& outcome) {
    most_bytes = std::max(most_bytes, outcome.value);
    if (outcome.state == Outcome::State::kDone) return true;
    if (!first_error || outcome.job.index < first_error->job.index) first_error = outcome;
    return false;
  };
  if (!crew.run(jobs, {on_outcome})) return std::nullopt;
  if (!first_error) return most_bytes;
  const std::string message =
      about(plan.settings[first_error->job.index].point, first_error->text());
  if (first_error->state == Outcome::State::kRefused) throw ConfigError(message);
  throw Error(message);
}

/// Runs the trials that have no score yet. Returns false if interrupted.
bool run_missing_trials(const Plan& plan, const OpenFolder& folder, Crew& crew, bool is_quiet,
                        Results& results) {
  std::vector<Job> jobs;
  double total_steps = 0;
  for (int trial = 0; trial < plan.trials(); ++trial) {
    results[trial].score = sweep::read_score(plan, trial);
    if (results[trial].score) continue;
    jobs.push_back({Job::Kind::kRunTrial, trial});
    total_steps += static_cast<double>(plan.setting_of(trial).config.steps.value_or(0));
  }
  if (jobs.empty()) return true;
  if (!is_quiet) {
    note(fmt::format("Running {} of {} trials, {} at a time, in {}", jobs.size(), plan.trials(),
                     std::min<std::size_t>(crew.capacity(), jobs.size()), plan.folder));
  }

  std::optional<Progress> progress;
  const auto say = [&progress](const std::string& line) {
    progress.reset();  // which takes the bar away
    note(line);
  };
  std::set<std::string> warnings = {""};
  const auto on_outcome = [&](const Outcome& outcome) {
    const int trial = outcome.job.index;
    if (outcome.state == Outcome::State::kDone) {
      results[trial].score = outcome.value;
      if (warnings.insert(outcome.text()).second) say("Warning: " + outcome.text());
    } else {
      results[trial].error = outcome.text();
      say(fmt::format("{} failed: {}", plan.folder_of(trial), outcome.text()));
    }
    return folder.is_in_place();  // a new trial finds it by its path
  };
  const auto on_tick = [&](std::int64_t steps) {
    if (is_quiet) return;
    if (!progress) progress.emplace(steps, static_cast<std::int64_t>(std::min(total_steps, 1e18)));
    progress->update(steps);
  };
  return crew.run(jobs, {on_outcome, on_tick});
}

int lead(const Plan& plan, Crew& crew, bool fits_jobs_to_memory, const Arguments& arguments) {
  const auto start = std::chrono::steady_clock::now();
  sweep::check_folder(plan);
  if (!plan.remark.empty()) note(plan.remark);
  const std::optional<double> trial_bytes = check_settings(plan, crew);
  if (!trial_bytes) return kInterrupted;
  if (fits_jobs_to_memory) {
    crew.limit_capacity(
        static_cast<int>(std::min<double>(available_memory() / *trial_bytes, kMostJobs)));
  }

  const OpenFolder folder = sweep::open_folder(plan);
  Results results(plan.trials());
  const bool is_complete =
      run_missing_trials(plan, folder, crew, arguments.has("--quiet"), results);
  if (!folder.is_in_place()) {
    throw Error(plan.folder + " was moved or deleted; to finish the sweep, give --out its place");
  }
  const std::vector<sweep::Standing> standings = sweep::rank_settings(plan, results);
  write_file(folder.file(sweep::kSummaryFile), sweep::to_csv(standings), Durability::kCached);
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  if (arguments.has("--json")) {
    print_sweep_json(plan, standings, results, elapsed.count());
  } else {
    print_sweep_table(plan, standings, elapsed.count());
  }
  if (plan.mixes_tasks()) {
    note(
        "Warning: the settings differ in their task or its parameters, so their returns may not "
        "be comparable");
  }

  if (!is_complete) {
    note("Interrupted and saved. The same command finishes what is missing.");
    return kInterrupted;
  }
  int failed = 0;
  for (const sweep::Standing& standing : standings) failed += standing.failed;
  if (failed == 0) return kSuccess;
  note(fmt::format("{} of {} trials failed. The same command tries them again.", failed,
                   plan.trials()));
  return kRunFailed;
}

int run_sweep(const Arguments& arguments, const Hooks& hooks) {
  const bool has_ranks = !arguments.has("--local") && is_one_of_several_ranks(hooks.mpi_module);
  // Ranks on one machine may all see all its cores.
  const auto jobs =
      static_cast<int>(arguments.integer("--jobs", 0, kMostJobs).value_or(has_ranks ? 1 : 0));
  const Plan plan = make_plan(arguments, hooks);

  defer_interrupts();
  const auto work = [&](Job job, const Heartbeat& should_stop) {
    return do_job(plan, job, hooks, should_stop);
  };
  Workers workers(count_workers(plan, jobs), work, hooks);
  const std::unique_ptr<Ranks> ranks = has_ranks ? join_ranks(hooks.mpi_module) : nullptr;
  std::string identity = fmt::format("{} {} {} {} {} {}", version(), plan.settings_hash(),
                                     plan.seed_of(0), plan.seeds, plan.episodes, plan.folder);
  for (const sweep::Setting& setting : plan.settings) identity += " " + setting.name;
  identity = sweep::short_hash(identity);
  if (ranks && ranks->rank() != 0) {
    follow(workers, *ranks, identity);
    return kSuccess;  // rank 0 speaks for the job
  }
  Crew crew(workers, ranks.get(), identity);
  return lead(plan, crew, jobs == 0 && !ranks, arguments);
}

}  // namespace

Command sweep_command() {
  std::vector<Option> options = plan_options();
  options.push_back({"--jobs", "N",
                     "Trials at once; 0, the default, for all cores. Under MPI it is per rank, and "
                     "1 by default"});
  options.push_back({"--local", "", "Use this process's own workers, even if it is an MPI rank"});
  options.push_back(quiet_option());
  options.push_back(json_option());
  return {"sweep", "Train several seeds of a grid of settings, and rank them", options, run_sweep};
}

}  // namespace alula::cli
