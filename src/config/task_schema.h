#pragma once

#include <functional>

#include "alula/config.h"

namespace alula {

struct TaskParameter {
  std::string key;
  Parameter value;
  std::string help;
};

/// What a configuration needs to know of a task.
struct TaskSchema {
  std::string name;
  std::string default_algorithm;
  std::function<std::optional<Config>(std::string_view algorithm)> preset{};
  /// Every parameter, with `given` over the defaults and the contents of any file they name, so
  /// that the result stands alone and resolves to itself. Throws ConfigError or FileError.
  std::function<std::vector<TaskParameter>(const Parameters& given)> resolve{};
  std::optional<std::string> file_key{};  // a parameter that may name a TOML file
};

/// `base` with `changes` laid over it. Naming a table anew (`table = "name"`) drops its old keys.
Parameters overlay(Parameters base, const Parameters& changes);

// The registry of tasks defines these.
const TaskSchema* find_schema(std::string_view task);
const TaskSchema& require_schema(std::string_view task);
bool is_file_key(const std::string& key);  // of any task

}  // namespace alula
