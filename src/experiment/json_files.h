#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "experiment/sweep/plan.h"
#include "os/open_folder.h"

// The JSON that sweeps store and reports read. It is in one file because its parser is slow to
// compile.

namespace alula {

inline constexpr std::string_view kManifestFile = "sweep.json";

struct Manifest {
  std::map<std::string, sweep::Keys> settings;  // by name
  std::optional<std::set<std::string>> given;   // the keys that the user set; not in release 0.1
};

/// Throws FileError.
Manifest read_manifest(const std::string& path);
void write_manifest(const OpenFolder& folder, Manifest manifest);

/// What a sweep made of a finished trial.
struct TrialScore {
  int episodes = 0;
  double mean_return = 0;
  std::optional<std::int64_t> steps{};  // the trial's total at the time
};

/// Nothing if the run has none, or a damaged one, which its checkpoint can give back.
std::optional<TrialScore> read_score(const std::string& run);
void write_score(const OpenFolder& run, const TrialScore& score);

/// The numbers in a line of metrics; none if it is damaged.
std::map<std::string, double> parse_metrics(std::string_view line);

}  // namespace alula
