#pragma once

#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "alula/batch_env.h"
#include "alula/config.h"
#include "alula/errors.h"

namespace alula {

struct TaskOptions {
  std::string summary{};  ///< One line, for the list of tasks and for reports.
  /// At most one per algorithm, laid over Alula's general settings. Each names its algorithm, and
  /// the first one's is the task's default; without any, that is PPO.
  std::vector<Config> presets{};
};

namespace detail {

using EnvFactory = std::function<std::unique_ptr<Env>(int count, const Parameters& parameters)>;

void add_task(const std::string& name, const EnvFactory& make, const TaskOptions& options);

template <class T>
void set_task_parameter(T& task, const std::string& key, const Parameter& value) try {
  if constexpr (HasSetParameter<T>) {
    task.set_parameter(key, value);
  } else {
    throw ConfigError("this task has no parameters");
  }
} catch (const ConfigError& error) {
  throw ConfigError("env." + key + ": " + error.what());
}

}  // namespace detail

/// Makes a struct, as `make_env` takes it, a task like the built-in ones. The keys of `[env]` go to
/// its `set_parameter`, in the order of their names. Call it before any other thread uses Alula.
/// Throws ConfigError for a name that is bad or taken, a bad spec or a bad preset.
template <class T>
void register_task(const std::string& name, T prototype, const TaskOptions& options = {}) {
  const auto make = [prototype = std::move(prototype)](int count, const Parameters& parameters) {
    T task = prototype;
    for (const auto& [key, value] : parameters) detail::set_task_parameter(task, key, value);
    return make_env(std::move(task), count);
  };
  detail::add_task(name, make, options);
}

/// The whole `alula` command line, on the built-in and the registered tasks. Returns its exit
/// status. It needs the CMake target `alula::program`.
int main(int argc, const char* const* argv);

}  // namespace alula
