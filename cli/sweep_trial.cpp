#include "sweep_trial.h"

#include <fmt/format.h>

#include <cmath>
#include <filesystem>

#include "alula/errors.h"
#include "setup.h"
#include "sweep/folder.h"
#include "train/checkpoint.h"
#include "train/engine.h"
#include "train/evaluation.h"
#include "train/run_folder.h"
#include "train/sizing.h"

namespace alula::cli {
namespace {

Outcome check_setting(const Config& config, const Hooks& hooks) {
  Trainer trainer(config, make_run_parts(config, hooks).env);
  const Engine& engine = trainer.engine();
  const Problem problem = make_problem(engine.settings(), engine.spec());
  return {.state = Outcome::State::kDone, .value = estimate_memory(engine.settings(), problem)};
}

void require_same_run(Config stored, const Config& wanted) {
  // A checkpoint holds what these two named, and not their names.
  stored.initial_policy = wanted.initial_policy;
  stored.teacher = wanted.teacher;
  const std::string difference =
      stored.seed != wanted.seed
          ? "its seed differs"
          : sweep::describe_difference(sweep::config_from(sweep::keys_of(stored)), wanted);
  if (!difference.empty()) throw FileError("its folder holds another run: " + difference);
}

Run start_or_resume(const Config& config, const std::string& folder, const Hooks& hooks) {
  if (!Run::exists(folder)) return Run::start(config, folder, make_run_parts(config, hooks));
  try {
    const CheckpointSummary stored = read_checkpoint_summary(path_in(folder, kCheckpointFile));
    require_same_run(stored.config, config);
    Run run = Run::resume(folder, config.steps, make_run_parts(config, hooks, stored.metadata));
    run.trainer().engine().set_threads(config.threads.value_or(1));
    return run;
  } catch (const FileError& error) {
    throw FileError(fmt::format("{}; without that folder, the trial starts again", error.what()));
  }
}

Outcome run_trial(const sweep::Plan& plan, int trial, const Hooks& hooks,
                  const Heartbeat& heartbeat) {
  std::error_code ignored;
  if (!std::filesystem::exists(path_in(plan.folder, sweep::kManifestFile), ignored)) {
    throw Error(fmt::format("its process does not see {}; ranks need a shared file system",
                            path_in(plan.folder, sweep::kManifestFile)));
  }
  Run run = start_or_resume(plan.config_of(trial), plan.folder_of(trial), hooks);
  const OpenFolder folder(run.folder());
  const auto should_stop = [&] { return heartbeat(run.trainer().steps()); };
  if (!run.train({.should_stop = should_stop})) return {.state = Outcome::State::kStopped};

  // The episodes that `alula eval` would play.
  const Policy policy = run.trainer().policy();
  const std::unique_ptr<Env> task = make_task_of(policy, plan.episodes, {}, hooks);
  const auto evaluation = evaluate_until(policy, *task, plan.episodes, 0, should_stop);
  if (!evaluation) return {.state = Outcome::State::kStopped};
  if (!std::isfinite(evaluation->mean_return)) throw Error("its mean return is not finite");
  sweep::write_score(plan, trial, folder, evaluation->mean_return);
  Outcome outcome{.state = Outcome::State::kDone, .value = evaluation->mean_return};
  const Engine& engine = run.trainer().engine();
  const std::string result = engine.result_warning();
  outcome.set_text(result.empty() ? engine.setup_warning() : result);
  return outcome;
}

}  // namespace

Outcome do_job(const sweep::Plan& plan, Job job, const Hooks& hooks, const Heartbeat& should_stop) {
  return job.kind == Job::Kind::kRunTrial ? run_trial(plan, job.index, hooks, should_stop)
                                          : check_setting(plan.settings[job.index].config, hooks);
}

}  // namespace alula::cli
