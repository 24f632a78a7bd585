#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "alula/errors.h"
#include "experiment/report/stages.h"
#include "formats/value.h"
#include "os/machine.h"
#include "os/parallel.h"
#include "policy/policy_data.h"
#include "run/run_folder.h"
#include "tasks/registry.h"

namespace alula::report {
namespace {

constexpr int kMostReplays = 12;
constexpr std::size_t kMostRobustnessTables = 4;

/// As many as `alula eval` takes, or fewer for a large network or long episodes. 0 if too few.
int affordable_episodes(const PolicyData& data) {
  constexpr double kMultiplyAddsPerRow = 4e8;
  constexpr double kStepCost = 1000;  // the simulator's, as multiply-adds
  constexpr double kMost = 100;
  constexpr double kFewest = 10;
  const double per_episode = (static_cast<double>(data.multiply_adds()) + kStepCost) *
                             require_task(data.task).steps_to_survive(data.env);
  const double episodes = std::min(kMultiplyAddsPerRow / per_episode, kMost);
  return episodes < kFewest ? 0 : static_cast<int>(episodes);
}

/// Plays the group's most typical policy that can be played, and returns it: of a finished run if
/// possible, and nearest to the group's score.
std::optional<Policy> play(Group& group, const std::string& score_metric, Warnings& warnings) {
  std::vector<const RunRecord*> runs = group.runs;
  std::ranges::stable_sort(runs, {}, [&](const RunRecord* run) {
    const std::optional<double> own = group.scores.empty() ? std::nullopt : run->last(score_metric);
    return std::pair(!run->is_finished(), own ? std::abs(*own - group.score) : HUGE_VAL);
  });
  for (const RunRecord* run : runs) {
    const std::string path = path_in(run->folder, kPolicyFile);
    if (!is_present(path)) continue;
    try {
      Policy policy = Policy::load(path);
      if (policy.data().task != run->task) {
        throw FileError("its policy is for another task, " + in_quotes(policy.data().task));
      }
      group.is_own_task = !policy.data().is_built_in_task || !find_task(run->task);
      if (!group.is_own_task && !require_task(run->task).scene.name.empty()) {
        group.replay = record_replay(policy);
      }
      group.played = run;
      return policy;
    } catch (const Error& error) {
      const std::string cause = without_path(error.what(), path);
      warnings.push_back(fmt::format("no replay of {}: {}", run->name, cause));
    }
  }
  return std::nullopt;
}

void add_robustness(const std::vector<std::pair<Group*, Policy>>& tables, Warnings& warnings) {
  const auto count = static_cast<int>(tables.size());
  std::vector<std::string> errors(count);
  ThreadPool pool(std::clamp(count, 1, available_cores()));
  const ThreadPool::Scope scope(pool);
  parallel_for(count, [&](int index) {
    const auto& [group, policy] = tables[index];
    try {
      group->robustness = evaluate_robustness(policy, affordable_episodes(policy.data()));
    } catch (const Error& error) {
      errors[index] = fmt::format("no robustness of {}: {}", group->played->name, error.what());
    }
  });
  std::erase(errors, "");
  warnings.insert(warnings.end(), errors.begin(), errors.end());
}

}  // namespace

void play_policies(std::vector<Comparison>& comparisons, Warnings& warnings) {
  int replays = 0;
  std::vector<std::pair<Group*, Policy>> tables;
  for (std::size_t rank = 0; rank < kMostReplays; ++rank) {
    for (Comparison& each : comparisons) {
      if (rank >= each.groups.size() || replays == kMostReplays) continue;
      Group& group = each.groups[rank];
      const std::optional<Policy> policy = play(group, each.score_metric, warnings);
      if (!policy || !group.replay) continue;
      ++replays;
      const Task& task = require_task(each.task);
      if (task.stresses && task.steps_to_survive && tables.size() < kMostRobustnessTables &&
          affordable_episodes(policy->data()) > 0) {
        tables.emplace_back(&group, *policy);
      }
    }
  }
  add_robustness(tables, warnings);
}

}  // namespace alula::report
