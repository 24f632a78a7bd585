#include "report/showcase.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "alula/errors.h"
#include "core/machine.h"
#include "core/parallel.h"
#include "io/value.h"
#include "policy/policy_data.h"
#include "report/paths.h"
#include "tasks/registry.h"
#include "train/run_folder.h"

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
  std::size_t weights = data.output.weight.size();
  for (const DenseData& layer : data.encoder) weights += layer.weight.size();
  for (const GruData& layer : data.gru) weights += layer.weight_ih.size() + layer.weight_hh.size();
  for (const DenseData& layer : data.hidden) weights += layer.weight.size();
  const double per_episode = (static_cast<double>(weights) + kStepCost) *
                             require_task(data.task).steps_to_survive(data.env);
  const double episodes = std::min(kMultiplyAddsPerRow / per_episode, kMost);
  return episodes < kFewest ? 0 : static_cast<int>(episodes);
}

class ShowcaseMaker {
 public:
  explicit ShowcaseMaker(std::vector<std::string>& warnings) : warnings_(warnings) {}

  void consider(const Group& group, const std::string& score_metric) {
    for (const RunRecord* run : by_typicality(group, score_metric)) {
      const std::string path = path_in(run->folder, kPolicyFile);
      std::error_code ignored;
      if (replays_ == kMostReplays) return;
      if (!std::filesystem::exists(path, ignored)) continue;
      try {
        add(group, *run, Policy::load(path));
        return;
      } catch (const Error& error) {
        warnings_.push_back(fmt::format("no replay of {}: {}", run->name,
                                        without_path(error.what(), run->folder, run->name)));
      }
    }
  }

  Showcases finish() {
    const auto count = static_cast<int>(tables_.size());
    std::vector<std::string> errors(count);
    ThreadPool pool(std::clamp(count, 1, available_cores()));
    const ThreadPool::Scope scope(pool);
    parallel_for(count, [&](int index) {
      auto& [showcase, policy] = tables_[index];
      try {
        showcase->robustness = measure_robustness(policy, showcase->robustness_episodes);
      } catch (const Error& error) {
        errors[index] = fmt::format("no robustness of {}: {}", showcase->run->name, error.what());
      }
    });
    std::erase(errors, "");
    warnings_.insert(warnings_.end(), errors.begin(), errors.end());
    return std::move(showcases_);
  }

 private:
  void add(const Group& group, const RunRecord& run, const Policy& policy) {
    if (policy.data().task != run.task) {
      throw FileError("its policy is for another task, " + in_quotes(policy.data().task));
    }
    Showcase made;
    made.run = &run;
    made.is_built_in_task = policy.data().is_built_in_task;
    if (made.is_built_in_task && !require_task(run.task).scene.name.empty()) {
      made.replay = record_replay(policy);
      ++replays_;
    }
    if (has_robustness_table(policy) && tables_.size() < kMostRobustnessTables) {
      made.robustness_episodes = affordable_episodes(policy.data());
    }
    Showcase& showcase = showcases_[&group] = std::move(made);
    if (showcase.robustness_episodes > 0) tables_.emplace_back(&showcase, policy);
  }

  std::vector<std::string>& warnings_;
  Showcases showcases_;
  int replays_ = 0;
  std::vector<std::pair<Showcase*, Policy>> tables_;  // still to measure
};

}  // namespace

Showcases make_showcases(const std::vector<Comparison>& comparisons,
                         std::vector<std::string>& warnings) {
  ShowcaseMaker maker(warnings);
  for (std::size_t rank = 0; rank < kMostReplays; ++rank) {
    for (const Comparison& each : comparisons) {
      if (rank < each.groups.size()) maker.consider(each.groups[rank], each.score_metric);
    }
  }
  return maker.finish();
}

}  // namespace alula::report
