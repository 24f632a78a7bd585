// The detail headers' way into a run.

#include "alula/detail/bindings.h"
#include "alula/detail/process.h"
#include "experiment/setup.h"
#include "run/evaluation.h"
#include "run/run_folder.h"
#include "run/trainer_impl.h"

namespace alula::detail {

Evaluation evaluate_or_stop(const Policy& policy, Env& env, int episodes, std::uint64_t seed,
                            const std::function<bool()>& should_stop) {
  return evaluate_until(policy, env, episodes, seed, should_stop).value_or(Evaluation());
}

Run resume_run(const std::string& folder, std::optional<std::int64_t> steps, const Hooks& hooks) {
  RunParts parts;
  if (Run::exists(folder)) {  // else Run::resume says what is wrong
    const CheckpointSummary stored = read_checkpoint_summary(path_in(folder, kCheckpointFile));
    if (!stored.is_built_in_task) parts = make_run_parts(stored.config, hooks, stored.metadata);
  }
  Run run = Run::resume(folder, steps, std::move(parts));
  defer_interrupts();
  return run;
}

const EnvSpec& spec_of(const Trainer& trainer) { return trainer.impl().env->spec(); }
void set_total_steps(Trainer& trainer, std::int64_t steps) {
  trainer.impl().set_total_steps(steps);
}
void set_threads(Trainer& trainer, int threads) { trainer.impl().set_threads(threads); }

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
