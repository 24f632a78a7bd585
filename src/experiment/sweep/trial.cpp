#include "experiment/sweep/trial.h"

#include <fmt/format.h>

#include <cmath>
#include <filesystem>

#include "alula/errors.h"
#include "experiment/json_files.h"
#include "experiment/setup.h"
#include "experiment/sweep/plan.h"
#include "run/checkpoint.h"
#include "run/evaluation.h"
#include "run/run_folder.h"
#include "run/sizing.h"
#include "run/trainer_impl.h"

namespace alula::sweep {
namespace {

using Status = JobResult::Status;

JobResult check(const Config& config, const detail::Hooks& hooks) {
  const Trainer trainer(config, make_run_parts(config, hooks).env);
  const Settings& settings = trainer.impl().settings();
  const Problem problem = trainer.impl().learner->problem;
  return {Status::kDone, "", RunSize(settings, problem).bytes};
}

void require_same_run(Config stored, const Config& wanted) {
  // A checkpoint holds what these two named, and not their names.
  stored.initial_policy = wanted.initial_policy;
  stored.teacher = wanted.teacher;
  const std::string difference =
      stored.seed != wanted.seed
          ? "its seed differs"
          : describe_difference(keys_of(config_from(keys_of(stored))), keys_of(wanted));
  if (!difference.empty()) throw FileError("its folder holds another run: " + difference);
}

/// A run is made by its path, so one that starts as its sweep is moved may land where that was.
Run start_in(const OpenFolder& sweep, const Config& config, const std::string& folder,
             const detail::Hooks& hooks) {
  Run run = Run::start(config, folder, make_run_parts(config, hooks));
  if (sweep.is_in_place()) return run;
  const std::filesystem::path inner = folder.substr(sweep.path().size() + 1);
  if (read_if_present(sweep.file((inner / kConfigFile).string())).empty()) {
    std::error_code ignored;
    std::filesystem::remove_all(folder, ignored);
    // Its setting's folder, if nothing else is in that.
    std::filesystem::remove(sweep.path() / inner.parent_path(), ignored);
  }
  throw Error("its sweep was moved or deleted");
}

Run resume(const Config& config, const std::string& folder, const detail::Hooks& hooks) {
  try {
    const auto stored = detail::read_checkpoint_summary(path_in(folder, kCheckpointFile));
    require_same_run(stored.config, config);
    Run run = Run::resume(folder, config.steps, make_run_parts(config, hooks, stored.metadata));
    run.trainer().impl().set_threads(config.threads.value_or(1));
    return run;
  } catch (const FileError& error) {
    throw FileError(fmt::format("{}; without that folder, the trial starts again", error.what()));
  }
}

JobResult train_and_score(Run run, int episodes, const detail::Hooks& hooks,
                          const Workers::Heartbeat& heartbeat) {
  const OpenFolder folder(run.folder());
  const auto should_stop = [&] { return heartbeat(run.trainer().steps()); };
  if (!run.train({.should_stop = should_stop})) return Status::kStopped;

  // The episodes that `alula eval` would play.
  const Policy policy = run.trainer().policy();
  const std::unique_ptr<Env> task = make_task_of(policy, episodes, {}, hooks);
  const auto evaluation = evaluate_until(policy, *task, episodes, 0, should_stop);
  if (!evaluation) return Status::kStopped;
  if (!std::isfinite(evaluation->mean_return)) throw Error("its mean return is not finite");
  write_score(folder, {episodes, evaluation->mean_return, run.trainer().config().steps});
  const Trainer::Impl& trainer = run.trainer().impl();
  const std::string result = trainer.result_warning();
  return {Status::kDone, result.empty() ? trainer.setup_warning() : result,
          evaluation->mean_return};
}

}  // namespace

std::string make_job(const Config& config, const std::string& sweep, const std::string& run,
                     int episodes) {
  Keys keys = keys_of(config);
  keys["seed"] = std::to_string(config.seed.value_or(0));
  keys["threads"] = std::to_string(config.threads.value_or(1));
  // Bare, since a path need not be the UTF-8 that TOML wants.
  if (config.teacher) keys["teacher"] = *config.teacher;
  if (config.initial_policy) keys["initial_policy"] = *config.initial_policy;
  keys.insert({{":sweep", sweep}, {":run", run}, {":episodes", std::to_string(episodes)}});
  return pack(keys);
}

JobResult do_job(const std::string& job, const detail::Hooks& hooks,
                 const Workers::Heartbeat& heartbeat) {
  Keys keys = unpack(job);
  const std::string sweep = keys.extract(":sweep").mapped();
  const std::string run = keys.extract(":run").mapped();
  const int episodes = std::stoi(keys.extract(":episodes").mapped());
  const Config config = config_from(keys);
  if (run.empty()) return check(config, hooks);
  if (const std::string manifest = path_in(sweep, kManifestFile); !is_present(manifest)) {
    throw Error("its process does not see " + manifest + "; ranks need a shared file system");
  }
  Run started = Run::exists(run) ? resume(config, run, hooks)
                                 : start_in(OpenFolder(sweep), config, run, hooks);
  return train_and_score(std::move(started), episodes, hooks, heartbeat);
}

}  // namespace alula::sweep
