#pragma once

#include <cmath>
#include <map>
#include <string>
#include <vector>

#include "core/meter.h"
#include "tasks/env_buffers.h"

namespace alula {

/// Combines the figures that a task reports for each episode.
class TaskMetrics {
 public:
  explicit TaskMetrics(std::vector<MetricSpec> specs)
      : specs_(std::move(specs)), meters_(specs_.size()) {}

  void add_episode(const EnvBuffers& output, std::size_t env) {
    for (std::size_t i = 0; i < specs_.size(); ++i) add(i, output.metrics[env * specs_.size() + i]);
  }

  void add(std::size_t metric, double value) {
    meters_[metric].add(specs_[metric].root_mean_square ? value * value : value);
  }

  void take_over(TaskMetrics& other) {
    for (std::size_t i = 0; i < meters_.size(); ++i) meters_[i].take_over(other.meters_[i]);
  }

  /// Adds those that any episode has given since the last call.
  void take(const std::string& prefix, std::map<std::string, double>& metrics) {
    for (std::size_t i = 0; i < specs_.size(); ++i) {
      const double mean = meters_[i].take();
      if (std::isnan(mean)) continue;
      metrics[prefix + specs_[i].name] = specs_[i].root_mean_square ? std::sqrt(mean) : mean;
    }
  }

  void list_state(StateList& state) {
    for (std::size_t i = 0; i < specs_.size(); ++i) state.add(specs_[i].name, meters_[i].state());
  }

 private:
  std::vector<MetricSpec> specs_;
  std::vector<Meter> meters_;
};

}  // namespace alula
