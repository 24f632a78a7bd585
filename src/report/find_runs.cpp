#include "report/find_runs.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "alula/errors.h"
#include "report/paths.h"
#include "train/run_folder.h"

namespace alula::report {
namespace {

namespace fs = std::filesystem;

using Found = std::vector<std::pair<fs::path, int>>;  // each run, and how deep it lies

/// Enough for a folder of sweeps, without searching a whole disk by mistake.
constexpr int kDeepestSearch = 4;

/// Anyone may call a file config.toml, so a run must have another of its files or read as one.
bool is_run(const fs::path& folder) {
  std::error_code ignored;
  const auto has = [&](std::string_view name) { return fs::exists(folder / name, ignored); };
  if (!has(kConfigFile)) return false;
  if (has(kMetricsFile) || has(kCheckpointFile) || has(kPolicyFile)) return true;
  try {
    read_run(folder.string());
    return true;
  } catch (const Error&) {
    return false;
  }
}

void search(const fs::path& folder, int depth, Found& found, std::vector<std::string>& warnings) {
  if (is_run(folder)) found.emplace_back(folder, depth);
  if (depth == kDeepestSearch) return;
  std::set<fs::path> children;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    std::error_code ignored;
    // A run is drafted in a hidden folder.
    const bool is_hidden = entry->path().filename().string().starts_with('.');
    if (!is_hidden && entry->is_directory(ignored)) children.insert(entry->path());
  }
  if (error)
    warnings.push_back(fmt::format("cannot list {}: {}", folder.string(), error.message()));
  for (const fs::path& child : children) search(child, depth + 1, found, warnings);
}

Found runs_below(const std::string& folder, std::vector<std::string>& warnings) {
  std::error_code error;
  if (!fs::is_directory(folder, error)) {
    throw FileError(
        fmt::format("cannot report on {}: {}", folder,
                    error ? error.message() : "it is a file; name the folder of a run or a sweep"));
  }
  Found found;
  search(folder, 0, found, warnings);
  if (found.empty()) {
    throw FileError(fmt::format(
        "cannot report on {}: there is no run's config.toml in it, or up to {} folders below it",
        folder, kDeepestSearch));
  }
  return found;
}

}  // namespace

std::vector<RunRecord> find_runs(const std::vector<std::string>& folders,
                                 std::vector<std::string>& warnings) {
  std::vector<RunRecord> runs;
  std::set<fs::path> seen;
  for (const std::string& folder : folders) {
    const std::size_t earlier = warnings.size();
    for (const auto& [path, depth] : runs_below(folder, warnings)) {
      if (!seen.insert(fs::weakly_canonical(path)).second) continue;
      try {
        runs.push_back(read_run(path.string()));
        runs.back().depth = depth;
      } catch (const Error& error) {
        warnings.emplace_back(error.what());
        continue;
      }
      if (const int count = runs.back().damaged_lines) {
        warnings.push_back(fmt::format("{}: skipped {} damaged line{}",
                                       (path / kMetricsFile).string(), count,
                                       count > 1 ? "s" : ""));
      }
    }
    for (std::size_t i = earlier; i < warnings.size(); ++i) {
      warnings[i] = without_path(warnings[i], folder, folder_name(folder));
    }
  }
  if (runs.empty()) throw FileError(warnings.back());
  hide_paths(runs);
  return runs;
}

}  // namespace alula::report
