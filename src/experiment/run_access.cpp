// The detail headers' way into a run.

#include "algorithms/learner.h"
#include "alula/detail/bindings.h"
#include "alula/detail/process.h"
#include "experiment/setup.h"
#include "run/checkpoint.h"
#include "run/engine.h"
#include "run/evaluation.h"
#include "run/own_rewards.h"
#include "run/run_config.h"
#include "run/run_folder.h"
#include "run/run_loop.h"

namespace alula::detail {
namespace {

template <class Loop>
struct TrainingOf final : Training {
  explicit TrainingOf(Loop given) : loop(std::move(given)) {}
  Trainer& trainer() override { return loop.trainer(); }
  void train(std::optional<std::int64_t> steps, const RunCallbacks& callbacks) override {
    steps ? loop.advance(*steps, callbacks) : loop.train(callbacks);
  }
  void save_folder() override { loop.save(); }

  Loop loop;
};

std::unique_ptr<Training> without_folder(Trainer trainer, const RunParts& parts) {
  RunEvaluator evaluator(trainer.engine(), parts.make_evaluation_env);
  return std::make_unique<TrainingOf<RunLoop>>(RunLoop(std::move(trainer), std::move(evaluator)));
}

struct WithOwnRewards final : ReshapedEnv {
  const EnvSpec& spec() const override { return env->spec(); }
  int size() const override { return env->size(); }
  void reset(std::uint64_t seed, const EnvOutput& out) override { env->reset(seed, out); }
  void step(std::span<const float> act, const EnvOutput& out) override { env->step(act, out); }
  void set_parameter(const std::string& key, const Parameter& value) override {
    env->set_parameter(key, value);
  }
  std::span<const float> own_rewards() const override { return rewards; }

  std::unique_ptr<Env> env;
  std::span<const float> rewards;
};

}  // namespace

std::unique_ptr<Env> with_own_rewards(std::unique_ptr<Env> env, std::span<const float> rewards) {
  auto reshaped = std::make_unique<WithOwnRewards>();
  reshaped->env = std::move(env);
  reshaped->rewards = rewards;
  return reshaped;
}

Evaluation evaluate_or_stop(const Policy& policy, Env& env, int episodes, std::uint64_t seed,
                            const std::function<bool()>& should_stop) {
  return evaluate_until(policy, env, episodes, seed, should_stop).value_or(Evaluation());
}

StoredSetup read_stored_setup(const std::string& checkpoint) {
  const CheckpointSummary stored = read_checkpoint_summary(checkpoint);
  return {stored.config, stored.is_built_in_task, stored.metadata, stored.changed_parameters};
}

Run resume_run(const std::string& folder, std::optional<std::int64_t> steps, const Hooks& hooks) {
  RunParts parts;
  if (Run::exists(folder)) {  // else Run::resume says what is wrong
    const StoredSetup stored = read_stored_setup(path_in(folder, kCheckpointFile));
    if (!stored.is_built_in_task) parts = make_run_parts(stored.config, hooks, stored.metadata);
  }
  Run run = Run::resume(folder, steps, std::move(parts));
  defer_interrupts();
  return run;
}

std::unique_ptr<Training> Training::start(const Config& config,
                                          const std::optional<std::string>& folder,
                                          RunParts parts) {
  if (folder)
    return std::make_unique<TrainingOf<Run>>(Run::start(config, *folder, std::move(parts)));
  return without_folder(Trainer(config, std::move(parts.env), std::move(parts.teacher)), parts);
}

std::unique_ptr<Training> Training::load(const std::string& path, bool is_folder,
                                         std::optional<std::int64_t> steps, RunParts parts) {
  if (is_folder)
    return std::make_unique<TrainingOf<Run>>(Run::resume(path, steps, std::move(parts)));
  Trainer trainer = Trainer::load(path, std::move(parts.env), std::move(parts.teacher));
  if (steps) set_new_total(*steps, trainer.engine());
  return without_folder(std::move(trainer), parts);
}

EnvSpec Training::spec() { return trainer().engine().spec(); }
std::int64_t Training::goal_after(std::int64_t steps) {
  return trainer().engine().goal_after(steps);
}
void Training::set_total_steps(std::int64_t steps) { trainer().engine().set_total_steps(steps); }
void set_threads(Trainer& trainer, int threads) { trainer.engine().set_threads(threads); }
const char* out_of_memory_advice() { return kOutOfMemory; }

bool Training::critic_takes_action() {
  return trainer().engine().learner().critic_model.side_inputs() > 0;
}

Remarks remarks_of(const Trainer& trainer) {
  const Engine& engine = trainer.engine();
  Remarks remarks{engine.setup_warning(), engine.result_warning()};
  for (std::size_t i = 0; engine.settings().profile && i < kStageNames.size(); ++i) {
    remarks.stage_seconds.emplace_back(kStageNames.at(i), engine.stage_times().seconds().at(i));
  }
  return remarks;
}

}  // namespace alula::detail
