#pragma once

#include <memory>
#include <string>
#include <vector>

#include "alula/run.h"
#include "command.h"
#include "config/config_file.h"

namespace alula::cli {

/// Of an evaluation, and so of a trial's score.
inline constexpr int kDefaultEpisodes = 100;
inline constexpr int kMostEpisodes = 1 << 24;

/// TASK and the options that configure a run.
std::vector<Option> config_options();

/// The resolved configuration that those options ask for, with the lines of the keys that a file
/// decided. `given` gets it without the preset and the defaults. Throws ConfigError or FileError.
ConfigFile resolve_config(const Arguments& arguments, const Hooks& hooks, Config* given = nullptr);

/// Applies each `--set KEY=VALUE`.
void apply_settings(const std::vector<std::string>& settings, Config& config);

/// `count` instances of a task that is not built in. Throws ConfigError if there is no way to.
std::unique_ptr<Env> make_outside_env(const std::string& task, int count,
                                      const Parameters& keywords, const EnvMetadata& trained,
                                      std::int64_t seed, const Hooks& hooks);

/// The task that `policy` was trained on, with instances enough for that many episodes.
std::unique_ptr<Env> make_task_of(const Policy& policy, int episodes, const Parameters& changes,
                                  const Hooks& hooks);

/// What a run with this resolved configuration needs beside it; nothing for a built-in task.
RunParts make_run_parts(const Config& config, const Hooks& hooks, const EnvMetadata& trained = {});

}  // namespace alula::cli
