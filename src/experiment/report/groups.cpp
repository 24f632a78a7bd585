#include "experiment/report/groups.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>

namespace alula::report {
namespace {

using SettingMap = std::map<std::string, std::string>;

constexpr const char* kEvaluationReturn = "eval/mean_return";
constexpr const char* kTrainingReturn = "episode_return";
constexpr double kInfinity = std::numeric_limits<double>::infinity();

SettingMap setting_map(const RunRecord& run) { return {run.settings.begin(), run.settings.end()}; }

/// A seed that comes again starts another group: it is no new sample, and would narrow the bands.
std::vector<Group> form_groups(const std::vector<const RunRecord*>& runs) {
  std::vector<Group> groups;
  std::map<SettingMap, std::vector<std::size_t>> groups_with;
  for (const RunRecord* run : runs) {
    std::vector<std::size_t>& candidates = groups_with[setting_map(*run)];
    const auto lacks_seed = [&](std::size_t index) {
      return std::ranges::count(groups[index].runs, run->seed, &RunRecord::seed) == 0;
    };
    if (std::ranges::none_of(candidates, lacks_seed)) {
      candidates.push_back(groups.size());
      groups.emplace_back();
    }
    groups[*std::ranges::find_if(candidates, lacks_seed)].runs.push_back(run);
  }
  for (Group& group : groups) std::ranges::sort(group.runs, {}, &RunRecord::seed);
  return groups;
}

void split_settings(Comparison& comparison) {
  std::vector<SettingMap> maps;
  maps.reserve(comparison.groups.size());
  for (const Group& group : comparison.groups) maps.push_back(setting_map(*group.runs.front()));
  std::set<std::string> seen;
  for (const Group& group : comparison.groups) {
    for (const auto& [key, value] : group.runs.front()->settings) {
      if (!seen.insert(key).second) continue;
      std::vector<std::optional<std::string>> values(maps.size());
      for (std::size_t i = 0; i < maps.size(); ++i) {
        if (maps[i].contains(key)) values[i] = maps[i].at(key);
      }
      if (std::count(values.begin(), values.end(), value) == std::ssize(values)) {
        comparison.shared.emplace_back(key, value);
        continue;
      }
      comparison.differing.push_back(key);
      for (std::size_t i = 0; i < maps.size(); ++i) {
        comparison.groups[i].settings.push_back(values[i]);
      }
    }
  }
}

using Indices = std::vector<std::size_t>;  // into Comparison::differing

/// How many kinds of group these keys tell apart.
std::size_t count_kinds(const Comparison& comparison, const Indices& keys) {
  std::set<std::vector<std::optional<std::string>>> kinds;
  for (const Group& group : comparison.groups) {
    std::vector<std::optional<std::string>> kind;
    kind.reserve(keys.size());
    for (const std::size_t key : keys) kind.push_back(group.settings[key]);
    kinds.insert(kind);
  }
  return kinds.size();
}

/// Two algorithms' presets differ in dozens of keys, of which one says it all. So start from the
/// algorithm, and add whichever key tells the most groups apart until none tells more.
Indices telling_keys(const Comparison& comparison) {
  const std::vector<std::string>& differing = comparison.differing;
  const auto algorithm = std::ranges::find(differing, "algorithm");
  Indices keys;
  if (algorithm != differing.end()) keys.push_back(algorithm - differing.begin());
  while (true) {
    Indices best = keys;
    std::size_t most = count_kinds(comparison, keys);
    for (std::size_t key = 0; key < differing.size(); ++key) {
      Indices tried = keys;
      tried.push_back(key);
      const std::size_t kinds = count_kinds(comparison, tried);
      if (kinds <= most) continue;
      most = kinds;
      best = tried;
    }
    if (best == keys) break;
    keys = best;
  }
  std::ranges::sort(keys);
  return keys;
}

std::string algorithm_of(const Group& group) {
  const SettingList& settings = group.runs.front()->settings;
  const auto found = std::ranges::find(settings, "algorithm", &SettingList::value_type::first);
  std::string name = found == settings.end() ? "run" : found->second;
  for (char& letter : name) {
    if (letter >= 'a' && letter <= 'z') letter = static_cast<char>(letter - 'a' + 'A');
  }
  return name;
}

std::string label_from(const Group& group, const std::vector<std::string>& names,
                       const Indices& keys) {
  std::vector<std::string> parts;
  for (const std::size_t key : keys) {
    if (names[key] == "algorithm") {
      parts.push_back(algorithm_of(group));
    } else if (const std::optional<std::string>& value = group.settings[key]) {
      parts.push_back(fmt::format("{} = {}", names[key], *value));
    }
  }
  return parts.empty() ? algorithm_of(group) : fmt::format("{}", fmt::join(parts, ", "));
}

/// Gives each group a label of its own, from few of the settings that differ.
void label_groups(Comparison& comparison) {
  const Indices keys = telling_keys(comparison);
  std::map<std::string, int> uses;
  for (Group& group : comparison.groups) {
    group.label = label_from(group, comparison.differing, keys);
    ++uses[group.label];
  }
  for (Group& group : comparison.groups) {
    if (uses.at(group.label) > 1) group.label += fmt::format(" ({})", group.runs.front()->name);
  }
}

void summarise(Group& group, const std::string& score_metric) {
  const bool has_finished = std::ranges::any_of(group.runs, &RunRecord::is_finished);
  std::map<std::string, std::vector<double>> last_values;
  std::vector<double> scores;
  for (const RunRecord* run : group.runs) {
    if (has_finished && !run->is_finished()) continue;
    for (const auto& [key, series] : run->metrics) last_values[key].push_back(series.values.back());
    if (const std::optional<double> score = run->last(score_metric)) scores.push_back(*score);
  }
  for (const auto& [key, values] : last_values) group.finals[key] = interquartile_mean(values);
  if (scores.empty()) return;
  group.score = Score{scores, interquartile_mean(scores), bootstrap_interval(scores)};
}

/// One measure for all runs. A sweep's comes first, so that its report agrees with its summary.
std::string choose_score_metric(const std::vector<const RunRecord*>& runs) {
  const auto any_has = [&](const char* metric) {
    return std::ranges::any_of(runs,
                               [&](const RunRecord* run) { return run->last(metric).has_value(); });
  };
  const auto is_unscored = [](const RunRecord* run) {
    return run->is_finished() && !run->sweep_score;
  };
  if (any_has(kSweepScore) && std::ranges::none_of(runs, is_unscored)) return kSweepScore;
  return any_has(kEvaluationReturn) ? kEvaluationReturn : kTrainingReturn;
}

Comparison compare_task(const std::vector<const RunRecord*>& runs) {
  Comparison comparison;
  comparison.task = runs.front()->task;
  comparison.score_metric = choose_score_metric(runs);
  comparison.groups = form_groups(runs);
  split_settings(comparison);
  label_groups(comparison);
  for (Group& group : comparison.groups) summarise(group, comparison.score_metric);
  std::ranges::stable_sort(comparison.groups, {}, [](const Group& group) {
    return group.score ? -group.score->middle : kInfinity;
  });
  return comparison;
}

}  // namespace

std::vector<Comparison> compare(const std::vector<RunRecord>& runs) {
  std::vector<std::string> tasks;
  std::map<std::string, std::vector<const RunRecord*>> runs_of;
  for (const RunRecord& run : runs) {
    if (!runs_of.contains(run.task)) tasks.push_back(run.task);
    runs_of[run.task].push_back(&run);
  }
  std::vector<Comparison> comparisons;
  comparisons.reserve(tasks.size());
  for (const std::string& task : tasks) comparisons.push_back(compare_task(runs_of.at(task)));
  return comparisons;
}

std::vector<const RunRecord*> by_typicality(const Group& group, const std::string& score_metric) {
  std::vector<const RunRecord*> runs = group.runs;
  std::ranges::stable_sort(runs, {}, [&](const RunRecord* run) {
    const std::optional<double> own = run->last(score_metric);
    const double distance = own && group.score ? std::abs(*own - group.score->middle) : kInfinity;
    return std::pair(!run->is_finished(), distance);
  });
  return runs;
}

}  // namespace alula::report
