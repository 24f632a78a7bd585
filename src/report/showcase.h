#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "report/groups.h"
#include "report/replay.h"
#include "train/robustness.h"

namespace alula::report {

/// What a report shows of one policy, which stands for its group.
struct Showcase {
  const RunRecord* run = nullptr;
  bool is_built_in_task = false;  // if not, there is nothing more
  Replay replay;
  int robustness_episodes = 0;  // per row
  std::vector<RobustnessRow> robustness;
};

using Showcases = std::map<const Group*, Showcase>;

/// Runs the policies of a bounded number of groups: each task's best, then each one's second best,
/// and so on. A policy that cannot be run goes to `warnings`.
Showcases make_showcases(const std::vector<Comparison>& comparisons,
                         std::vector<std::string>& warnings);

}  // namespace alula::report
