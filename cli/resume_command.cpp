#include <fmt/format.h>

#include "alula/errors.h"
#include "command.h"
#include "config/keys.h"
#include "experiment/setup.h"
#include "output.h"
#include "run/checkpoint.h"
#include "run/engine.h"
#include "run/run_folder.h"
#include "signals.h"
#include "training.h"

namespace alula::cli {
namespace {

/// Nothing if config.toml is missing, which Run::resume mends, or damaged, which it reports.
std::optional<Config> stored_config(const std::string& folder) {
  try {
    return Config::load(folder + "/config.toml");
  } catch (const Error&) {
    return std::nullopt;
  }
}

RunParts stored_parts(const std::string& folder, const Hooks& hooks) {
  if (!Run::exists(folder)) return {};  // Run::resume says what is wrong
  const CheckpointSummary stored = read_checkpoint_summary(path_in(folder, kCheckpointFile));
  if (stored.is_built_in_task) return {};
  return make_run_parts(stored.config, hooks, stored.metadata);
}

int resume(const Arguments& arguments, const Hooks& hooks) {
  const std::string folder = arguments.text("RUN");
  const std::optional<std::int64_t> steps = arguments.integer("--steps", 1);
  const auto most_threads = static_cast<std::int64_t>(find_key("threads")->allowed.high);
  const std::optional<std::int64_t> threads = arguments.integer("--threads", 0, most_threads);
  const std::optional<Config> before = stored_config(folder);

  RunParts parts = stored_parts(folder, hooks);
  Run run = Run::resume(folder, steps, std::move(parts));
  defer_interrupts();
  Engine& engine = run.trainer().engine();
  if (threads) engine.set_threads(static_cast<int>(*threads));

  const Settings& settings = engine.settings();
  const bool follows_steps = settings.lr_schedule == "linear" || settings.lr_schedule == "cosine";
  if (follows_steps && before && before->steps != settings.steps) {
    note(
        fmt::format("The {} schedule of the learning rate is stretched to the new total, {} steps.",
                    settings.lr_schedule, settings.steps));
  }
  if (engine.steps() >= settings.steps && !arguments.has("--quiet")) {
    note("The run has all its steps already; --steps N extends it to a total of N.");
  }
  return train_and_report(run, arguments);
}

}  // namespace

Command resume_command() {
  return {"resume",
          "Continue or extend a run",
          {{"RUN", "", "The run's folder"},
           {"--steps", "N", "A new total of transitions"},
           {"--threads", "N", "Threads to use; the result does not depend on it"},
           quiet_option(),
           json_option()},
          resume};
}

}  // namespace alula::cli
