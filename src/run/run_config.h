#pragma once

#include "run/trainer_impl.h"

namespace alula {

/// Throws ConfigError if the trainer has taken more steps than that.
void require_total(const Trainer& trainer, std::int64_t total);

/// For a trainer fresh from a run's checkpoint, which `stored` was read from: gives it `steps`, or
/// else the total of the run's config.toml at `path`, and that file's threads. Throws ConfigError
/// if anything else in it was edited, which would otherwise pass without effect. Returns what the
/// file says. If it was missing or incomplete, returns what it should say, but no total, so that it
/// is written again.
Config apply_run_config(const std::string& path, std::optional<std::int64_t> steps,
                        bool env_has_changed, const Config& stored, Trainer& trainer);

}  // namespace alula
