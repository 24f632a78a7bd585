#pragma once

// What the program's commands need beyond the public interface. It may change in any release.

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "alula/evaluate.h"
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
  /// The MPI module's path from the program's folder; empty in a build without MPI.
  std::string mpi_module{};
};

inline constexpr int kMostEpisodes = 1 << 24;
inline constexpr int kMostTrials = 1'000'000;
inline constexpr int kMostJobs = 4096;

/// A policy file, or a run folder's latest policy. Throws FileError.
Policy load_policy(const std::string& run_or_policy);

/// The task that `policy` was trained on, with instances enough for that many episodes.
std::unique_ptr<Env> make_task_of(const Policy& policy, int episodes, const Parameters& changes,
                                  const Hooks& hooks);

/// A JSON array, as `alula eval` prints it and a report holds it.
std::string to_json(const std::vector<RobustnessRow>& rows);

/// From each "KEY=V1,V2". Throws ConfigError, also for a key that `flags` sets.
Grid parse_grid(const std::vector<std::string>& axes, const Config& flags);

/// A value for people: TOML, but a plain word has no quotes.
std::string to_text(const Parameter& value);

/// Whether a launcher's variables say that this process is one of several MPI ranks. Throws
/// ConfigError if so and the build has no MPI, since each rank would then do all the work.
bool is_mpi_rank(const Hooks& hooks);

/// As the public call, with `flags` over `source`, which is a task's name or a file. With
/// `uses_mpi`, every rank calls it and runs trials, and only rank 0 gets a result.
std::optional<SweepResult> run_sweep(const std::string& source, const Config& flags,
                                     const SweepOptions& options, const SweepCallbacks& callbacks,
                                     const Hooks& hooks, bool uses_mpi);

}  // namespace alula::detail
