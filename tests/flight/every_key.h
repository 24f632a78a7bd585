#pragma once

#include "tasks/registry.h"
#include "tasks/rig.h"

namespace alula {

/// Changes each of a task's keys in turn: to its value in `special`, or else by a fifth.
inline void expect_every_key_to_matter(const std::string& task, const Parameters& base,
                                       const Parameters& special, int count) {
  const auto run = [&](const Parameters& change) {
    return Rig(task, count, overlay(base, change), 1, TaskMode::kTraining).trace(50, count);
  };
  const std::vector<float> plain = run({});
  for (const TaskParameter& parameter : require_task(task).resolve(base)) {
    if (parameter.key.ends_with("direction")) continue;  // one alone cannot change; see Airframe
    Parameter value = special.contains(parameter.key) ? special.at(parameter.key) : parameter.value;
    if (!special.contains(parameter.key)) {
      if (auto* number = std::get_if<double>(&value)) *number = *number == 0 ? 0.01 : *number * 0.8;
      if (auto* list = std::get_if<std::vector<double>>(&value)) {
        for (double& element : *list) element *= 0.8;
      }
    }
    EXPECT_FALSE(run({{parameter.key, value}}) == plain) << parameter.key;
  }
}

}  // namespace alula
