#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "alula/config.h"

namespace alula {

/// Keys, such as "gamma" or "env.g", each with the values to try.
using Grid = std::vector<std::pair<std::string, std::vector<Parameter>>>;

struct SweepOptions {
  Grid grid{};           ///< Every combination is a setting.
  int seeds = 1;         ///< Trials of each setting, counting up from the configuration's seed.
  int episodes = 100;    ///< Of the evaluation that scores a trial.
  int jobs = 0;          ///< Trials at once; 0 for as many as the cores and the memory allow.
  std::string folder{};  ///< `runs/TASK-sweep-HASH` if empty.
};

/// All are called in the caller's process and thread.
struct SweepCallbacks {
  /// A line for the user: a warning, or that a trial has failed.
  std::function<void(const std::string& text)> on_message{};
  /// Every few milliseconds, with the steps of the trials that this call has to run.
  std::function<void(std::int64_t steps, std::int64_t total)> on_progress{};
  /// Asked as often. If it says so, every trial stops with a checkpoint.
  std::function<bool()> should_stop{};
};

/// With neither a return nor an error, it is still to do.
struct SweepTrial {
  std::int64_t seed = 0;
  std::string run{};  ///< Its folder.
  std::optional<double> mean_return{};
  std::string error{};
};

/// The figures are of the finished trials' returns, and NaN where there are too few.
struct SweepSetting {
  std::vector<std::pair<std::string, Parameter>> grid{};  ///< Its value of each key of the grid.
  std::vector<SweepTrial> trials{};
  int rank = 0;  ///< By `iqm`, from 1, and shared by equals; 0 without a finished trial.
  int finished = 0;
  int failed = 0;
  double iqm = std::numeric_limits<double>::quiet_NaN();  ///< The interquartile mean.
  double ci_low = iqm;                                    ///< Its 95% bootstrap interval.
  double ci_high = iqm;
  double mean = iqm;
  double min = iqm;
  double max = iqm;
};

struct Sweep {
  std::string folder{};
  std::vector<SweepSetting> settings{};  ///< The best first; none if stopped before any trial.
  bool is_interrupted = false;
};

/// Trains and scores each trial that the folder still lacks, each in a forked process, with the
/// grid's values over `config`. A trial that fails or crashes stops no other. Throws ConfigError
/// or FileError before anything is written, also for a folder with other settings; or WriteError.
Sweep run_sweep(const Config& config, const SweepOptions& options,
                const SweepCallbacks& callbacks = {});

}  // namespace alula
