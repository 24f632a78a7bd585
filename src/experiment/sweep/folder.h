#pragma once

#include "experiment/sweep/plan.h"
#include "os/open_folder.h"

namespace alula::sweep {

inline constexpr std::string_view kSummaryFile = "summary.csv";

/// The name of a default folder follows from the presets and keys of the release that made it. So
/// if there is none of the plan's name, this looks beside it for one that the same command made.
void find_earlier_folder(Plan& plan);

/// If the plan's folder holds a sweep, takes from that the keys that the user left to the preset.
/// Throws ConfigError or FileError if it holds other settings or other work. Writes nothing.
void check_folder(Plan& plan);

/// Locks and checks the folder, and creates it and its manifest if need be.
OpenFolder open_folder(Plan& plan);

/// Fills in each setting's figures and rank from its trials, puts the best first, and writes them
/// to the summary, in which no text is a formula to a spreadsheet.
void write_summary(const OpenFolder& folder, Sweep& result);

}  // namespace alula::sweep
