#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "alula/errors.h"
#include "experiment/json_files.h"
#include "experiment/report/stages.h"
#include "formats/plain_text.h"
#include "formats/toml_text.h"
#include "run/run_folder.h"

namespace alula::report {
namespace {

namespace fs = std::filesystem;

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
  const std::string lines = read_if_present(path);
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

struct Search {
  std::vector<RunRecord> runs;
  std::set<fs::path> seen;
  Warnings warnings;

  /// Returns whether `folder` is a run, even a damaged one or one that was seen before.
  bool add(const fs::path& folder, int depth) {
    const auto has = [&](std::string_view name) { return is_present(folder / name); };
    if (!has(kConfigFile)) return false;
    const bool is_new = seen.insert(fs::weakly_canonical(folder)).second;
    try {
      RunRecord run = read_run(folder);
      run.depth = depth;
      if (is_new && run.damaged_lines > 0) {
        warnings.push_back(fmt::format("{}: skipped {} damaged line{}",
                                       path_in(folder, kMetricsFile), run.damaged_lines,
                                       run.damaged_lines > 1 ? "s" : ""));
      }
      if (is_new) runs.push_back(std::move(run));
    } catch (const Error& error) {
      // Anyone may call a file config.toml.
      if (!has(kMetricsFile) && !has(kCheckpointFile) && !has(kPolicyFile)) return false;
      if (is_new) warnings.emplace_back(error.what());
    }
    return true;
  }

  /// Returns whether there is a run in or below `folder`.
  bool walk(const fs::path& folder, int depth) {
    bool has_run = add(folder, depth);
    if (depth == kDeepestSearch) return has_run;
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
    for (const fs::path& child : children) has_run |= walk(child, depth + 1);
    return has_run;
  }
};

}  // namespace

std::optional<double> RunRecord::last(const std::string& metric) const {
  if (metric == kSweepScore) return sweep_score;
  const auto found = metrics.find(metric);
  if (found == metrics.end()) return std::nullopt;
  return found->second.values.back();
}

std::optional<std::string> RunRecord::setting(const std::string& key) const {
  const auto found = std::ranges::find(settings, key, &SettingList::value_type::first);
  return found == settings.end() ? std::nullopt : std::optional(found->second);
}

std::vector<RunRecord> find_runs(const std::vector<std::string>& folders, Warnings& warnings) {
  Search search;
  for (const std::string& folder : folders) {
    std::error_code error;
    if (!fs::is_directory(folder, error)) {
      throw FileError(fmt::format(
          "cannot report on {}: {}", folder,
          error ? error.message() : "it is a file; name the folder of a run or a sweep"));
    }
    if (!search.walk(folder, 0)) {
      throw FileError(fmt::format(
          "cannot report on {}: there is no run's config.toml in it, or up to {} folders below it",
          folder, kDeepestSearch));
    }
    for (const std::string& text : std::exchange(search.warnings, {})) {
      warnings.push_back(without_path(text, folder));
    }
  }
  if (search.runs.empty()) throw FileError(warnings.back());
  hide_paths(search.runs);
  return std::move(search.runs);
}

}  // namespace alula::report
