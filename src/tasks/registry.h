#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "alula/tasks.h"

namespace alula {

struct TaskParameter {
  std::string key;
  Parameter value;
  std::string help;
};

struct Task {
  std::string_view name;
  std::string_view summary;
  std::string_view default_algorithm;
  /// Every parameter, with `given` over the defaults and the contents of any file they name, so
  /// that the result stands alone and resolves to itself. Throws ConfigError or FileError.
  std::vector<TaskParameter> (*resolve)(const Parameters& given);
  std::unique_ptr<Env> (*make)(int count, const Parameters& given, TaskMode mode);
  /// Only for a task in which ending before the time limit is a crash: that limit, in steps.
  int (*steps_to_survive)(const Parameters& given) = nullptr;
};

std::span<const Task> all_tasks();

/// Null if there is no such task.
const Task* find_task(std::string_view name);

/// Throws ConfigError, with the nearest name, if there is no such task.
const Task& require_task(std::string_view name);

/// `base` with `changes` laid over it. Naming a table anew (`airframe = "x500"`) drops its old
/// keys.
Parameters overlay(Parameters base, const Parameters& changes);

}  // namespace alula
