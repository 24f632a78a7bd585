#pragma once

#include <deque>
#include <string_view>

#include "tasks/task.h"

namespace alula {

/// What the registry starts with.
std::deque<Task> built_in_tasks();

/// Those, and then what the program has registered.
const std::deque<Task>& all_tasks();

/// Null if there is no such task.
const Task* find_task(std::string_view name);

/// Throws ConfigError, with the nearest name, if there is no such task.
const Task& require_task(std::string_view name);

/// Whether it is a built-in task's. Every episode of such a task ends.
bool is_built_in(const Env& env);

}  // namespace alula
