#pragma once

// What the commands need beyond the public interface. It may change in any release.

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "alula/detail/process.h"
#include "alula/evaluate.h"
#include "alula/identify.h"
#include "alula/report.h"
#include "alula/run.h"
#include "alula/sweep.h"

namespace alula::detail {

using EnvMetadata = std::map<std::string, std::string>;

/// What differs between the plain program and the one that pip installs.
struct Hooks {
  /// `count` instances of a Gymnasium environment, with `[env]` as its keywords. Throws ConfigError
  /// for an unknown id or keyword. `trained` is the EnvSpec::metadata that a run has stored, if
  /// any. `seed` is the run's, for what constructors draw.
  std::function<std::unique_ptr<Env>(const std::string& id, int count, const Parameters& keywords,
                                     const EnvMetadata& trained, std::int64_t seed)>
      make_env{};
  /// Closes all that `make_env` has made. For a sweep's trials, whose processes never return.
  std::function<void()> close_envs{};
  /// Stands in for fork(2), so that an interpreter can prepare for it and recover from it.
  std::function<int()> fork{};
  /// Whether the environment of that id has goals, for its preset.
  std::function<bool(const std::string& id, const Parameters& keywords)> has_goals{};
  /// Imports a Python module, which may register environments. Throws ConfigError.
  std::function<void(const std::string& name)> import_module{};
  /// One episode as an MP4 file's bytes. Throws ConfigError. A small one is for a page: it is made
  /// in a process of its own, and is empty where nobody would expect a video.
  std::function<std::string(const Policy& policy, const Parameters& changes, std::uint64_t seed,
                            bool is_small)>
      record_video{};
  /// Told what a sweep is about to run.
  std::function<void(const std::string& text)> announce{};
  /// Stands in for the MPI module in a run on several ranks. Throws ConfigError.
  std::function<std::shared_ptr<Collectives>()> join_job{};
  /// Set for such a run, to what `join_job` below gives.
  std::shared_ptr<Collectives> ranks{};
  /// The MPI module's path from the program's folder; empty in a build without MPI.
  std::string mpi_module{};
};

/// The whole program. Returns its exit status, and throws nothing that derives from
/// std::exception. It handles signals until it returns.
int run_program(int argc, const char* const* argv, const Hooks& hooks);

inline constexpr int kMostEpisodes = 1 << 24;
inline constexpr int kMostTrials = 1'000'000;
inline constexpr int kMostJobs = 4096;

struct TaskListing {
  std::string name;
  std::string summary;
  std::string default_algorithm;
  std::vector<std::string> presets{};
};
std::vector<TaskListing> list_tasks();

struct Machine {
  std::string simd;
  std::vector<std::string> simd_targets;
  int threads;
  std::vector<std::string> features;
  std::vector<std::string> gpus;
};
Machine describe_machine(const Hooks& hooks);

/// The keys that are set, in their order, without `env`.
std::vector<std::pair<std::string, Parameter>> list_keys(const Config& config);

/// `flags` over `source`, which is a task's name or a file; resolved, and tried on the task.
Config preview_config(const std::string& source, const Config& flags, const Hooks& hooks);

/// As Run::start and Run::resume, on any task. They end by deferring interrupts.
Run start_run(const std::string& source, const Config& flags, const std::string& folder,
              bool overwrites, const Hooks& hooks);
Run resume_run(const std::string& folder, const Config& changes, const Hooks& hooks);

// With --mpi, every rank joins the job. Rank 0 starts or resumes the run, leads, trains as usual
// and dismisses the others, which follow it meanwhile.
std::shared_ptr<Collectives> join_job(const Hooks& hooks);
void lead_ranks(Trainer& trainer, const Hooks& hooks);
void dismiss_ranks(const Hooks& hooks);
void follow_rank_0(const Hooks& hooks);

/// As the public call, with videos of Gymnasium environments.
Report write_report(const std::vector<std::string>& folders, const std::string& path,
                    const Hooks& hooks);

/// The first episode of `alula eval`. Throws ConfigError or WriteError.
void write_video(const Policy& policy, const Parameters& changes, std::uint64_t seed,
                 const std::string& path, const Hooks& hooks);

/// What to tell the user before and after training; each may be empty.
struct Remarks {
  std::string setup_warning;
  std::string result_warning;
  std::vector<std::pair<std::string, double>> stage_seconds{};  ///< With the key `profile`.
};
Remarks remarks_of(const Trainer& trainer);

/// Where the policy's task counts an early end as a crash, plays up to 512 episodes. Returns a
/// sentence for the user if more than 2% of them crash, and otherwise nothing.
std::string crash_warning(const Policy& policy);

/// A policy file, or a run folder's latest policy. Throws FileError.
Policy load_policy(const std::string& run_or_policy);

std::vector<std::string> export_format_names();

/// A usual name for the format's one file; empty if it fills a folder. Throws ConfigError.
std::string exported_file_name(const std::string& format);

struct RecipeSizes {
  std::int64_t buffer_bytes;
  std::int64_t recipe_bytes;
};

/// For <alula/learner.h>, as a C header. With an empty path it only measures.
RecipeSizes write_recipe(const std::string& source, const Config& flags, const std::string& path,
                         const Hooks& hooks);

/// The task that `policy` was trained on, with instances enough for that many episodes.
std::unique_ptr<Env> make_task_of(const Policy& policy, int episodes, const Parameters& changes,
                                  const Hooks& hooks);

/// A JSON array, as `alula eval` prints it and a report holds it.
std::string to_json(const std::vector<RobustnessRow>& rows);

/// A JSON object, as `alula identify` prints it and its page holds it.
std::string to_json(const Identification& identification);

/// Each figure's name, unit, source, and values with their uncertainties, in words.
std::vector<std::vector<std::string>> figure_rows(const Identification& identification);

/// The parameters as options of `train`, each after a space, and quoted for a shell.
std::string parameter_options(const Identification& identification);

/// From each "KEY=V1,V2". Throws ConfigError, also for a key that `flags` sets.
Grid parse_grid(const std::vector<std::string>& axes, const Config& flags);

/// With "nan" and "inf" as text.
std::string to_json(const Parameter& value);

/// An option's value, which may be written as 1e6. Throws ConfigError unless in [low, high].
std::int64_t parse_integer(const std::string& option, const std::string& text, std::int64_t low,
                           std::int64_t high);

/// For messages: a user's text, safely in quotes; and "; did you mean 'x'?" or nothing.
std::string quote(const std::string& text);
std::string suggest(const std::string& word, const std::vector<std::string>& known);

inline constexpr const char* kOutOfMemory =
    "out of memory; lower buffer_size, n_envs, the networks' widths, threads or episodes";

/// A value for people: TOML, but a plain word has no quotes.
std::string to_text(const Parameter& value);

/// Whether a launcher's variables say that this process is one of several MPI ranks. Throws
/// ConfigError if so and the build has no MPI, since each rank would then do all the work.
bool is_mpi_rank(const Hooks& hooks);

/// As the public call, with `flags` over `source`, which is a task's name or a file. With
/// `uses_mpi`, every rank calls it and runs trials, and only rank 0 gets a result.
std::optional<Sweep> run_sweep(const std::string& source, const Config& flags,
                               const SweepOptions& options, const SweepCallbacks& callbacks,
                               const Hooks& hooks, bool uses_mpi);

}  // namespace alula::detail
