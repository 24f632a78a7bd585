#pragma once

#include <string>
#include <vector>

#include "alula/config.h"
#include "command.h"

namespace alula::cli {

/// Of an evaluation, and so of a trial's score.
inline constexpr int kDefaultEpisodes = 100;

/// TASK and the options that configure a run.
std::vector<Option> config_options();

/// The keys that those options set. Throws ConfigError.
Config config_flags(const Arguments& arguments);

/// Applies each `--set KEY=VALUE`.
void apply_settings(const std::vector<std::string>& settings, Config& config);

/// `--out`, or nothing for a default folder. Throws ConfigError if it is given empty.
std::string out_folder(const Arguments& arguments);

}  // namespace alula::cli
