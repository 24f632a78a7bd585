#pragma once

#include <string>
#include <vector>

#include "experiment/report/groups.h"

namespace alula::report {

/// Gives a bounded number of groups a replay and a robustness table: each task's best, then each
/// one's second best, and so on. A policy that cannot be run goes to `warnings`.
void play_policies(std::vector<Comparison>& comparisons, std::vector<std::string>& warnings);

}  // namespace alula::report
