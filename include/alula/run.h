#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "alula/trainer.h"

namespace alula {

/// What a run needs that no file can hold. A built-in task needs none of it.
struct RunParts {
  std::unique_ptr<Env> env{};
  /// Called at most once. Without it, a run on an environment of your own is not evaluated.
  std::function<std::unique_ptr<Env>()> make_evaluation_env{};
  Teacher teacher{};
  /// Where `resume` goes on, in place of the device in the run's config.toml.
  std::optional<std::string> device{};
};

struct RunCallbacks {
  /// Gets each line of metrics once it is logged: the Trainer's, "time/seconds",
  /// "time/steps_per_second" and, after an evaluation, "eval/mean_return" and the other "eval/"
  /// figures. It may use the Trainer. Returning false stops training.
  std::function<bool(std::int64_t step, const Metrics& metrics)> on_metrics{};
  /// Asked before each step and update, in evaluations too, so it must be cheap.
  std::function<bool()> should_stop{};
};

/// A Trainer that keeps a run folder: metrics, evaluations, policies and checkpoints. While it
/// lives, nothing else can write that run. It never prints and handles no signals.
class Run {
 public:
  /// Creates the run in `folder`, or without one in `runs/TASK-ALGO-TIME`. Throws ConfigError for
  /// bad settings or a folder that holds a run, before anything is written; or WriteError.
  static Run start(const Config& config, const std::string& folder = {}, RunParts parts = {});

  /// Opens a run at its last checkpoint; `steps` is a new total. Throws FileError or ConfigError.
  static Run resume(const std::string& folder, std::optional<std::int64_t> steps = {},
                    RunParts parts = {});

  /// Whether `folder` holds a run, finished or not.
  static bool exists(const std::string& folder);

  Run(Run&& other) noexcept;
  Run& operator=(Run&& other) noexcept;
  ~Run();

  /// Trains to `steps` of the configuration, or returns false if a callback stopped it. Either way
  /// it ends with `save`. After an exception the folder still holds the last checkpoint.
  bool train(const RunCallbacks& callbacks = {});

  /// As `train`, for that many more transitions. Going past the total raises it.
  bool advance(std::int64_t steps, const RunCallbacks& callbacks = {});

  /// Writes the checkpoint and the latest policy, or throws WriteError.
  void save();

  Trainer& trainer();
  const Trainer& trainer() const;
  const std::string& folder() const;

  /// That of the latest evaluation, even one from before the run was resumed.
  std::optional<double> mean_return() const;

  /// For Alula's own use: a run without a folder.
  Run(Trainer trainer, const RunParts& parts);

  /// For Alula's own use. `keep_in` gives it a folder, whose earlier run it may replace. `change`
  /// makes it go on with other keys, and on `env` if n_envs is among them and the task is not built
  /// in.
  void keep_in(const std::string& folder, bool overwrites);
  void change(const Config& changes, std::unique_ptr<Env> env);

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace alula
