// The detail headers' way into a run.

#include <utility>

#include "alula/detail/bindings.h"
#include "alula/detail/process.h"
#include "alula/errors.h"
#include "config/layers.h"
#include "experiment/setup.h"
#include "formats/value.h"
#include "run/evaluation.h"
#include "run/run_folder.h"
#include "run/trainer_impl.h"

namespace alula::detail {

Evaluation evaluate_or_stop(const Policy& policy, Env& env, int episodes, std::uint64_t seed,
                            const std::function<bool()>& should_stop) {
  return evaluate_until(policy, env, episodes, seed, should_stop).value_or(Evaluation());
}

Trainer make_trainer(const Config& config, std::unique_ptr<Env> env, Teacher teacher,
                     const Demonstrations& demonstrations) {
  return Trainer(std::make_unique<Trainer::Impl>(TrainerParts{.config = config,
                                                              .env = std::move(env),
                                                              .teacher = std::move(teacher),
                                                              .demonstrations = demonstrations}));
}

Config check_changes(const Config& config, const Config& changes) {
  return changed_config(resolve_for_own_env(config), changes);
}

std::optional<std::int64_t> total_on_opening(Config changes) {
  const std::optional<std::int64_t> total = std::exchange(changes.steps, std::nullopt);
  changes.threads.reset();
  changes.device.reset();
  return changes == Config() ? total : std::nullopt;
}

Run resume_run(const std::string& folder, const Config& changes, const Hooks& hooks) {
  RunParts parts;
  std::unique_ptr<Env> next_env;
  if (Run::exists(folder)) {  // else Run::resume says what is wrong
    const CheckpointSummary stored = read_checkpoint_summary(path_in(folder, kCheckpointFile));
    const Config changed = check_changes(stored.config, changes);
    if (hooks.ranks) check_ranks(make_settings(changed), hooks.ranks->size());
    if (!stored.is_built_in_task) parts = make_run_parts(stored.config, hooks, stored.metadata);
    if (parts.env && !changes.env.empty()) {  // to hear of a wrong parameter as a new run would
      Config trial = lay_over(changed, changes);
      trial.n_envs = 1;
      make_run_parts(trial, hooks, stored.metadata);
    }
    if (parts.env && changed.n_envs != stored.config.n_envs) {
      next_env = make_run_parts(changed, hooks, stored.metadata).env;
    }
  }
  parts.device = changes.device;
  Run run = Run::resume(folder, total_on_opening(changes), std::move(parts));
  for (const auto& [key, value] : changes.env) run.trainer().set_env_parameter(key, value);
  run.change(changes, std::move(next_env));
  defer_interrupts();
  return run;
}

void write_video(const Policy& policy, const Parameters& changes, std::uint64_t seed,
                 const std::string& path, const Hooks& hooks) {
  if (!lower_case(path).ends_with(".mp4")) {
    throw ConfigError("a video must be a file that ends in .mp4, not " + in_quotes(path));
  }
  if (!hooks.record_video || policy.data().is_built_in_task) {
    throw ConfigError(
        "videos are of Gymnasium environments, by the alula program that the Python package "
        "installs; 'alula report' replays the built-in tasks");
  }
  write_file(path, hooks.record_video(policy, changes, seed, false));
}

const EnvSpec& spec_of(const Trainer& trainer) { return trainer.impl().env->spec(); }
void set_total_steps(Trainer& trainer, std::int64_t steps) {
  trainer.impl().set_total_steps(steps);
}

std::int64_t goal_after(const Trainer& trainer, std::int64_t steps) {
  return trainer.impl().goal_after(steps);
}

bool critic_takes_action(const Trainer& trainer) {
  return trainer.impl().learner->critic_model.side_inputs() > 0;
}

Remarks remarks_of(const Trainer& trainer) {
  const Trainer::Impl& impl = trainer.impl();
  Remarks remarks{impl.setup_warning(), impl.result_warning()};
  for (std::size_t i = 0; impl.settings().profile && i < kStageNames.size(); ++i) {
    remarks.stage_seconds.emplace_back(kStageNames.at(i), impl.stage_times.seconds().at(i));
  }
  return remarks;
}

}  // namespace alula::detail
