#pragma once

#include <deque>
#include <string_view>

#include "tasks/task.h"

namespace alula {

const std::deque<Task>& all_tasks();

/// Null if there is no such task.
const Task* find_task(std::string_view name);

/// Throws ConfigError, with the nearest name, if there is no such task.
const Task& require_task(std::string_view name);

/// `base` with `changes` laid over it. Naming a table anew (`airframe = "x500"`) drops its old
/// keys.
Parameters overlay(Parameters base, const Parameters& changes);

/// Whether `make_task` made it. Every episode of such a task ends.
bool is_built_in(const Env& env);

}  // namespace alula
