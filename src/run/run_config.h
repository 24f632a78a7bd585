#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "alula/config.h"
#include "run/engine.h"

namespace alula {

/// For a run that is resumed. Throws ConfigError if it has taken more steps than that.
void set_new_total(std::int64_t total, Engine& engine);

/// For an engine fresh from a run's checkpoint: gives it `steps`, or else the total of the run's
/// config.toml at `path`, and that file's threads. Throws ConfigError if anything else in it was
/// edited, which would otherwise pass without effect. Returns what the file says. If it was missing
/// or incomplete, returns what it should say, but no total, so that it is written again.
Config apply_run_config(const std::string& path, std::optional<std::int64_t> steps,
                        bool env_has_changed, Engine& engine);

}  // namespace alula
