#include "experiment/report/runs.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "alula/errors.h"
#include "experiment/json_files.h"
#include "experiment/report/paths.h"
#include "io/plain_text.h"
#include "io/toml_text.h"
#include "train/run_folder.h"

namespace alula::report {
namespace {

namespace fs = std::filesystem;

using Found = std::vector<std::pair<fs::path, int>>;  // each run, and how deep it lies

/// Enough for a folder of sweeps, without searching a whole disk by mistake.
constexpr int kDeepestSearch = 4;

template <class T>
T required(const std::vector<TomlEntry>& entries, std::string_view key, const std::string& path) {
  const auto found = std::ranges::find(entries, key, &TomlEntry::key);
  if (found == entries.end() || !std::holds_alternative<T>(found->value)) {
    throw FileError(fmt::format("{} lacks a valid '{}', which every run has", path, key));
  }
  return std::get<T>(found->value);
}

void read_settings(const std::string& path, RunRecord& run) {
  const std::vector<TomlEntry> entries = parse_toml(read_toml_file(path), path);
  run.task = required<std::string>(entries, "task", path);
  run.seed = required<std::int64_t>(entries, "seed", path);
  run.planned_steps = required<std::int64_t>(entries, "steps", path);
  for (const TomlEntry& entry : entries) {
    if (entry.key == "task" || entry.key == "seed" || entry.key == "threads") continue;
    const auto* text = std::get_if<std::string>(&entry.value);
    run.settings.emplace_back(entry.key, text && !text->empty() ? *text : to_toml(entry.value));
  }
}

/// False if the line is not one of metrics that follows those before.
bool add_line(std::string_view line, RunRecord& run) {
  std::map<std::string, double> numbers = parse_metrics(line);
  const auto step = numbers.extract("step");
  if (!step || step.mapped() <= run.steps) return false;
  run.steps = step.mapped();
  for (const auto& [key, value] : numbers) {
    run.metrics[key].steps.push_back(run.steps);
    run.metrics[key].values.push_back(value);
  }
  return true;
}

void read_metrics(const std::string& path, RunRecord& run) {
  std::error_code ignored;
  if (!std::filesystem::exists(path, ignored)) return;
  const std::string lines = read_file(path);
  for (std::size_t start = 0; start < lines.size();) {
    const std::size_t end = std::min(lines.find_first_of("\r\n", start), lines.size());
    const std::string_view line = std::string_view(lines).substr(start, end - start);
    const bool is_blank = line.find_first_not_of(" \t") == std::string_view::npos;
    if (!is_blank && !add_line(line, run) && end < lines.size()) ++run.damaged_lines;
    start = end + 1;
  }
}

RunRecord read_run(const std::string& folder) {
  RunRecord run;
  run.folder = folder;
  read_settings(path_in(folder, kConfigFile), run);
  read_metrics(path_in(folder, kMetricsFile), run);
  // A trial that has since been extended has lost its score.
  const std::optional<TrialScore> score = run.is_finished() ? read_score(folder) : std::nullopt;
  if (score && score->steps.value_or(run.planned_steps) == run.planned_steps) {
    run.sweep_score = score->mean_return;
  }
  return run;
}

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

std::optional<double> RunRecord::last(const std::string& metric) const {
  if (metric == kSweepScore) return sweep_score;
  const auto found = metrics.find(metric);
  if (found == metrics.end()) return std::nullopt;
  return found->second.values.back();
}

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
