#include "alula/sweep.h"

#include <fmt/format.h>

#include <algorithm>

#include "alula/errors.h"
#include "alula/version.h"
#include "experiment/json_files.h"
#include "experiment/sweep/folder.h"
#include "experiment/sweep/scheduler.h"
#include "experiment/sweep/trial.h"
#include "os/machine.h"

namespace alula {
namespace sweep {
namespace {

using Status = JobResult::Status;

/// Builds each setting's trainer, since only that shows some mistakes, and throws the first.
/// Returns the bytes that the largest trial needs, or nothing if interrupted.
std::optional<double> check_settings(const Plan& plan, Scheduler& scheduler) {
  double most_bytes = 1;
  std::optional<JobResult> first_error;
  const auto make = [&](int id) { return make_job(plan.settings[id].config); };
  const auto on_result = [&](const JobResult& result) {
    most_bytes = std::max(most_bytes, result.value);
    if (result.status == Status::kDone) return true;
    if (!first_error || result.id < first_error->id) first_error = result;
    return false;
  };
  if (!scheduler.run({static_cast<int>(plan.settings.size()), make, on_result})) return {};
  if (!first_error) return most_bytes;
  const std::string text = about(plan.settings[first_error->id].point, first_error->message.data());
  if (first_error->status == Status::kRefused) throw ConfigError(text);
  throw Error(text);
}

/// Every trial, with the score that it has stored.
std::vector<SweepSetting> stored_results(const Plan& plan, int episodes) {
  std::vector<SweepSetting> results;
  for (const Setting& setting : plan.settings) {
    results.push_back({setting.point});
    for (int i = 0; i < plan.seeds; ++i) {
      SweepTrial trial{setting.config.seed.value_or(0) + i, plan.folder_of(setting, i)};
      const std::optional<TrialScore> score = read_score(trial.run);
      if (score && score->episodes == episodes) trial.mean_return = score->mean_return;
      results.back().trials.push_back(std::move(trial));
    }
  }
  return results;
}

/// Runs every setting for one seed and then for the next, so that a sweep cut short has about as
/// many of each. Returns false if interrupted.
bool run_missing_trials(const Plan& plan, int episodes, const OpenFolder& folder,
                        Scheduler& scheduler, const SweepCallbacks& callbacks,
                        const detail::Hooks& hooks, std::vector<SweepSetting>& results) {
  std::vector<std::pair<const Config*, SweepTrial*>> missing;
  double total_steps = 0;
  for (int seed = 0; seed < plan.seeds; ++seed) {
    for (std::size_t i = 0; i < results.size(); ++i) {
      if (results[i].trials[seed].mean_return) continue;
      missing.emplace_back(&plan.settings[i].config, &results[i].trials[seed]);
      total_steps += static_cast<double>(plan.settings[i].config.steps.value_or(0));
    }
  }
  const auto count = static_cast<int>(missing.size());
  if (count > 0 && hooks.announce) {
    hooks.announce(fmt::format("Running {} of {} trials, {} at a time, in {}", count,
                               plan.seeds * results.size(),
                               std::min(scheduler.idle.size(), missing.size()), plan.folder));
  }
  const auto make = [&](int id) {
    Config config = *missing[id].first;
    config.seed = missing[id].second->seed;
    return make_job(config, plan.folder, missing[id].second->run, episodes);
  };
  std::set<std::string> warnings = {""};
  const auto on_result = [&](const JobResult& result) {
    SweepTrial& trial = *missing[result.id].second;
    const std::string text = result.message.data();
    if (result.status == Status::kDone) {
      trial.mean_return = result.value;
      if (warnings.insert(text).second) callbacks.on_message("Warning: " + text);
    } else {
      trial.error = text;
      callbacks.on_message(fmt::format("{} failed: {}", trial.run, text));
    }
    return folder.is_in_place();  // a new trial finds it by its path
  };
  const auto total = static_cast<std::int64_t>(std::min(total_steps, 1e18));
  const auto on_tick = [&](std::int64_t steps) {
    if (callbacks.on_progress) callbacks.on_progress(steps, total);
  };
  return scheduler.run({count, make, on_result, on_tick});
}

Sweep lead(Plan plan, const SweepOptions& options, Scheduler& scheduler, SweepCallbacks callbacks,
           const detail::Hooks& hooks, bool fits_jobs_to_memory) {
  if (!callbacks.on_message) callbacks.on_message = [](const std::string& /*text*/) {};
  if (options.folder.empty()) find_earlier_folder(plan);
  check_folder(plan);
  const bool uses_gpu = std::ranges::any_of(
      plan.settings, [](const auto& each) { return each.config.device.value_or("cpu") != "cpu"; });
  if (fits_jobs_to_memory && uses_gpu)
    scheduler.idle.resize(std::min<std::size_t>(1, scheduler.idle.size()));
  const std::optional<double> trial_bytes = check_settings(plan, scheduler);
  if (!trial_bytes) return {plan.folder, {}, true};
  const double room = std::max(available_memory() / *trial_bytes, 1.0);
  if (fits_jobs_to_memory && room < static_cast<double>(scheduler.idle.size())) {
    scheduler.idle.resize(static_cast<std::size_t>(room));
  }

  const OpenFolder folder = open_folder(plan);
  if (!plan.remark.empty()) callbacks.on_message(plan.remark);
  Sweep result{plan.folder, stored_results(plan, options.episodes)};
  result.is_interrupted = !run_missing_trials(plan, options.episodes, folder, scheduler, callbacks,
                                              hooks, result.settings);
  if (!folder.is_in_place()) {
    throw Error(plan.folder + " was moved or deleted; to finish the sweep, give --out its place");
  }
  write_summary(folder, result);
  if (plan.mixes_tasks()) {
    callbacks.on_message(
        "Warning: the settings differ in their task or its parameters, so their returns may not "
        "be comparable");
  }
  return result;
}

/// Only rank 0 plans, but a rank that was asked for something else must not pass unnoticed.
std::string identity_of(const Setting& first, const SweepOptions& options) {
  std::string text =
      fmt::format("{} {} {} {} {} {}", version(), pack(keys_of(first.config)),
                  first.config.seed.value_or(0), options.seeds, options.episodes, options.folder);
  for (const auto& [key, values] : options.grid) {
    for (const Parameter& value : values) text += describe({{key, value}});
  }
  return short_hash(text);
}

}  // namespace
}  // namespace sweep

bool detail::is_mpi_rank(const Hooks& hooks) { return is_one_of_several_ranks(hooks.mpi_module); }

std::optional<Sweep> detail::run_sweep(const std::string& source, const Config& flags,
                                       const SweepOptions& options, const SweepCallbacks& callbacks,
                                       const Hooks& hooks, bool uses_mpi) {
  const int trials = sweep::count_trials(options);
  const sweep::Setting first =
      sweep::resolve_setting(source, flags, sweep::point_at(options.grid, 0), hooks);
  const int threads = std::max(first.config.threads.value_or(1), 1);
  const int jobs = options.jobs > 0 ? options.jobs : available_cores() / threads;
  const auto run = [&hooks](const std::string& job, const Workers::Heartbeat& heartbeat) {
    return sweep::do_job(job, hooks, heartbeat);
  };
  // Before the plan is made, so that no trial pays for the size of the grid.
  Workers workers(std::clamp(jobs, 1, trials), {run, hooks.close_envs, hooks.fork});

  const std::unique_ptr<Ranks> ranks = uses_mpi ? load_ranks(hooks.mpi_module) : nullptr;
  if (ranks) require_company(*ranks);
  sweep::Scheduler scheduler(workers, ranks.get(), sweep::identity_of(first, options),
                             callbacks.should_stop);
  if (ranks && ranks->rank() != 0) {
    scheduler.serve();
    return std::nullopt;
  }
  return sweep::lead(sweep::make_plan(source, flags, options, hooks), options, scheduler, callbacks,
                     hooks, options.jobs == 0 && !ranks);
}

Sweep run_sweep(const Config& config, const SweepOptions& options,
                const SweepCallbacks& callbacks) {
  return detail::run_sweep("", config, options, callbacks, {}, false).value();
}

}  // namespace alula
