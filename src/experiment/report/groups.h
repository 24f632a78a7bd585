#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "alula/evaluate.h"
#include "core/statistics.h"
#include "experiment/report/replay.h"
#include "experiment/report/runs.h"

namespace alula::report {

/// The final returns of a group's seeds.
struct Score {
  std::vector<double> values;
  double middle = 0;  // their interquartile mean
  Interval interval{};
};

/// Runs that differ only in their seed and threads.
struct Group {
  std::vector<const RunRecord*> runs;  // by seed
  std::string label;
  std::vector<std::optional<std::string>> settings;  // one for each of Comparison::differing

  // These two come from the finished runs, or from all if none has finished.
  std::optional<Score> score;
  std::map<std::string, double> finals;  // the interquartile mean of each metric's last values

  // Of the policy that stands for the group, if it is among those that are played.
  const RunRecord* played = nullptr;
  bool is_own_task = false;  // the user's, even if it has the name of a built-in one
  std::optional<Replay> replay;
  std::vector<RobustnessRow> robustness;
};

/// The runs of one task.
struct Comparison {
  std::string task;
  std::string score_metric;
  SettingList shared;
  std::vector<std::string> differing;
  std::vector<Group> groups;  // the best first
};

/// One comparison for each task, in the order of `runs`, which must outlive them.
std::vector<Comparison> compare(const std::vector<RunRecord>& runs);

/// The group's runs by how well they stand for it: finished ones first, nearest to its score.
std::vector<const RunRecord*> by_typicality(const Group& group, const std::string& score_metric);

}  // namespace alula::report
