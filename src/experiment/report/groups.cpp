#include <algorithm>
#include <cmath>
#include <set>

#include "core/statistics.h"
#include "experiment/report/stages.h"

namespace alula::report {
namespace {

using SettingMap = std::map<std::string, std::string>;

constexpr const char* kEvaluationReturn = "eval/mean_return";
constexpr const char* kTrainingReturn = "episode_return";

/// A seed that comes again starts another group: it is no new sample, and would narrow the bands.
std::vector<Group> form_groups(const std::vector<const RunRecord*>& runs) {
  std::vector<Group> groups;
  std::map<SettingMap, std::vector<std::size_t>> groups_with;
  for (const RunRecord* run : runs) {
    std::vector<std::size_t>& candidates =
        groups_with[{run->settings.begin(), run->settings.end()}];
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

/// How many kinds of group these keys tell apart.
std::size_t count_kinds(const Comparison& comparison, const std::set<std::string>& keys) {
  std::set<std::vector<std::optional<std::string>>> kinds;
  for (const Group& group : comparison.groups) {
    std::vector<std::optional<std::string>> kind;
    kind.reserve(keys.size());
    for (const std::string& key : keys) kind.push_back(group.runs.front()->setting(key));
    kinds.insert(kind);
  }
  return kinds.size();
}

void split_settings(Comparison& comparison) {
  std::set<std::string> seen;
  for (const Group& group : comparison.groups) {
    for (const auto& [key, value] : group.runs.front()->settings) {
      if (!seen.insert(key).second) continue;
      if (count_kinds(comparison, {key}) == 1) {
        comparison.shared.emplace_back(key, value);
      } else {
        comparison.differing.push_back(key);
      }
    }
  }
}

/// Two algorithms' presets differ in dozens of keys, of which one says it all. So start from the
/// algorithm, and add whichever key tells the most groups apart until none tells more.
std::set<std::string> telling_keys(const Comparison& comparison) {
  std::set<std::string> best = {"algorithm"};
  std::size_t most = count_kinds(comparison, best);
  for (std::set<std::string> keys; keys != best;) {
    keys = best;
    for (const std::string& key : comparison.differing) {
      std::set<std::string> tried = keys;
      tried.insert(key);
      if (const std::size_t kinds = count_kinds(comparison, tried); kinds > most) {
        most = kinds;
        best = tried;
      }
    }
  }
  return best;
}

/// Gives each group a label of its own, from few of the settings that differ.
void label_groups(Comparison& comparison) {
  const std::set<std::string> telling = telling_keys(comparison);
  std::map<std::string, int> uses;
  for (Group& group : comparison.groups) {
    const RunRecord& run = *group.runs.front();
    std::string algorithm = run.setting("algorithm").value_or("run");
    for (char& letter : algorithm) {
      if (letter >= 'a' && letter <= 'z') letter = static_cast<char>(letter - 'a' + 'A');
    }
    for (const std::string& key : comparison.differing) {
      if (!telling.contains(key) || !run.setting(key)) continue;
      group.label += group.label.empty() ? "" : ", ";
      group.label += key == "algorithm" ? algorithm : key + " = " + *run.setting(key);
    }
    if (group.label.empty()) group.label = algorithm;
    ++uses[group.label];
  }
  for (Group& group : comparison.groups) {
    if (uses.at(group.label) > 1) group.label += " (" + group.runs.front()->name + ")";
  }
}

void summarise(Group& group, const std::string& score_metric) {
  const bool has_finished = std::ranges::any_of(group.runs, &RunRecord::is_finished);
  std::map<std::string, std::vector<double>> last_values;
  for (const RunRecord* run : group.runs) {
    if (has_finished && !run->is_finished()) continue;
    for (const auto& [key, series] : run->metrics) last_values[key].push_back(series.values.back());
    if (const std::optional<double> score = run->last(score_metric)) group.scores.push_back(*score);
  }
  for (const auto& [key, values] : last_values) group.finals[key] = interquartile_mean(values);
  group.score = interquartile_mean(group.scores);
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

}  // namespace

std::vector<Comparison> compare(const std::vector<RunRecord>& runs) {
  std::vector<Comparison> comparisons;
  std::map<std::string, std::vector<const RunRecord*>> runs_of;
  for (const RunRecord& run : runs) {
    if (!runs_of.contains(run.task)) comparisons.emplace_back().task = run.task;
    runs_of[run.task].push_back(&run);
  }
  for (Comparison& comparison : comparisons) {
    comparison.score_metric = choose_score_metric(runs_of.at(comparison.task));
    comparison.groups = form_groups(runs_of.at(comparison.task));
    split_settings(comparison);
    label_groups(comparison);
    for (Group& group : comparison.groups) summarise(group, comparison.score_metric);
    std::ranges::stable_sort(comparison.groups, {}, [](const Group& group) {
      return group.scores.empty() ? HUGE_VAL : -group.score;
    });
  }
  return comparisons;
}

}  // namespace alula::report
