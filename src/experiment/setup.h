#pragma once

#include <memory>
#include <string>

#include "alula/detail/commands.h"
#include "alula/run.h"
#include "config/config_file.h"
#include "core/settings.h"

// From what a user names to a configuration and its environments, built in or not.

namespace alula {

/// `flags` over `source`, which is a task's name, a file or empty; resolved, with the lines of the
/// keys that a file decided. `given` gets it without the preset and the defaults. Throws
/// ConfigError or FileError.
ConfigFile resolve_config(const std::string& source, const Config& flags,
                          const detail::Hooks& hooks, Config* given = nullptr);

/// What a run with this resolved configuration needs beside it; nothing for a built-in task.
RunParts make_run_parts(const Config& config, const detail::Hooks& hooks,
                        const detail::EnvMetadata& trained = {});

/// Stands for all of a run's instances. make(first, count) gives those of this rank.
std::unique_ptr<Env> make_rank_share(
    const Settings& settings, const detail::Collectives& ranks,
    const std::function<std::unique_ptr<Env>(int first, int count)>& make);

}  // namespace alula
