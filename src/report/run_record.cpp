#include "report/run_record.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "alula/errors.h"
#include "io/plain_text.h"
#include "io/toml_text.h"
#include "sweep/folder.h"
#include "train/run_folder.h"

namespace alula::report {
namespace {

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
  const auto object = nlohmann::json::parse(line.begin(), line.end(), nullptr, false);
  const auto step = object.find("step");
  if (step == object.end() || !step->is_number() || step->get<double>() <= run.steps) return false;
  run.steps = step->get<double>();
  for (auto field = object.begin(); field != object.end(); ++field) {
    if (field == step || !field->is_number()) continue;
    Series& series = run.metrics[field.key()];
    series.steps.push_back(run.steps);
    series.values.push_back(field->get<double>());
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

/// Nothing if the trial has since been extended to another total of `steps`.
std::optional<double> read_sweep_score(const std::string& path, std::int64_t steps) {
  std::error_code ignored;
  if (!std::filesystem::exists(path, ignored)) return std::nullopt;
  const auto object = nlohmann::json::parse(read_file(path), nullptr, false);
  const auto score = object.find("mean_return");
  if (score == object.end() || !score->is_number()) return std::nullopt;
  if (object.contains("steps") && object.at("steps") != steps) return std::nullopt;
  return score->get<double>();
}

}  // namespace

std::optional<double> RunRecord::last(const std::string& metric) const {
  if (metric == kSweepScore) return sweep_score;
  const auto found = metrics.find(metric);
  if (found == metrics.end()) return std::nullopt;
  return found->second.values.back();
}

RunRecord read_run(const std::string& folder) {
  RunRecord run;
  run.folder = folder;
  read_settings(path_in(folder, kConfigFile), run);
  read_metrics(path_in(folder, kMetricsFile), run);
  if (run.is_finished()) {
    run.sweep_score = read_sweep_score(path_in(folder, sweep::kScoreFile), run.planned_steps);
  }
  return run;
}

}  // namespace alula::report
