#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>

#include "alula/env.h"
#include "alula/parameters.h"

namespace alula::cli {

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

/// The whole `alula` program. Returns its exit status, and throws nothing that derives from
/// std::exception. It handles signals until it returns.
int run(int argc, const char* const* argv, const Hooks& hooks = {});

}  // namespace alula::cli
