#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "io/open_folder.h"
#include "sweep/plan.h"

namespace alula::sweep {

inline constexpr std::string_view kManifestFile = "sweep.json";
inline constexpr std::string_view kSummaryFile = "summary.csv";
inline constexpr std::string_view kScoreFile = "score.json";

/// The name of a default folder follows from the presets and keys of the release that made it. So
/// if there is none of the plan's name, this looks beside it for one that the same command made.
void find_earlier_folder(Plan& plan);

/// If the plan's folder holds a sweep, takes from that the keys that the user left to the preset.
/// Throws ConfigError or FileError if it is of other settings.
void adopt_stored_settings(Plan& plan);

/// Throws ConfigError or FileError unless the plan's folder is free for it, or holds a sweep with
/// the same settings. Writes nothing.
void check_folder(const Plan& plan);

/// Checks the folder, and creates it and its manifest if need be. No other sweep can open it while
/// the result lives.
OpenFolder open_folder(const Plan& plan);

/// The trial's mean return, if it was finished and evaluated over the plan's episodes.
std::optional<double> read_score(const Plan& plan, int trial);

void write_score(const Plan& plan, int trial, const OpenFolder& folder, double mean_return);

}  // namespace alula::sweep
