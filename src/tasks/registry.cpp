#include "tasks/registry.h"

#include <algorithm>

#include "alula/program.h"
#include "config/layers.h"
#include "core/key_error.h"
#include "core/suggest.h"
#include "formats/value.h"

namespace alula {
namespace {

std::deque<Task>& registry() {
  static std::deque<Task> tasks = built_in_tasks();
  return tasks;
}

}  // namespace

void detail::add_task(const std::string& name, const EnvFactory& make, const TaskOptions& options) {
  // A name goes into commands and folders' names, and must not pass for an option or a file.
  const std::string lower = lower_case(name);
  if (lower[0] < 'a' || lower.size() > 64 ||
      lower.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_") != std::string::npos) {
    throw ConfigError(in_quotes(name) +
                      " cannot name a task; use up to 64 letters, digits, - and _, a letter first");
  }
  if (find_task(name)) throw ConfigError("a task " + in_quotes(name) + " is registered already");
  make(1, {});  // a bad spec shows now
  Task task{{name, "ppo"}, options.summary};
  std::map<std::string, Config, std::less<>> presets;
  for (const Config& preset : options.presets) {
    const std::string algorithm = resolve_for_own_env(preset).algorithm.value_or("");
    if (!preset.algorithm || !presets.emplace(algorithm, preset).second) {
      throw ConfigError("each preset of " + name + " must name its algorithm, and no two the same");
    }
    if (presets.size() == 1) task.default_algorithm = algorithm;
    make(1, preset.env);
  }
  task.preset = [presets](std::string_view algorithm) {
    const Config general = find_preset("registered", algorithm).value_or(Config());
    const auto own = presets.find(algorithm);
    return own == presets.end() ? general : lay_over(general, own->second);
  };
  task.resolve = [make](const Parameters& given) {
    make(1, given);
    std::vector<TaskParameter> parameters;
    for (const auto& [key, value] : given) parameters.push_back({key, as_floats(value), ""});
    return parameters;
  };
  task.make = [make](int count, const Parameters& given, TaskMode) { return make(count, given); };
  registry().push_back(std::move(task));
}

const std::deque<Task>& all_tasks() { return registry(); }

const Task* find_task(std::string_view name) {
  const auto found = std::ranges::find(registry(), name, &Task::name);
  return found == registry().end() ? nullptr : &*found;
}

const Task& require_task(std::string_view name) {
  if (const Task* task = find_task(name)) return *task;
  std::vector<std::string> names;
  for (const Task& task : all_tasks()) names.push_back(task.name);
  const std::string hint = did_you_mean(name, names);
  throw KeyError({"task"}, "unknown task " + in_quotes(name) +
                               (hint.empty() ? "; 'alula tasks' lists them." : hint) +
                               " A task of your own needs the program that registers it");
}

const TaskSchema* find_schema(std::string_view task) { return find_task(task); }
const TaskSchema& require_schema(std::string_view task) { return require_task(task); }

bool is_file_key(const std::string& key) {
  return std::ranges::any_of(all_tasks(), [&](const Task& task) { return task.file_key == key; });
}

std::unique_ptr<Env> make_task(const std::string& name, int count, const Parameters& parameters,
                               TaskMode mode) {
  return require_task(name).make(count, parameters, mode);
}

}  // namespace alula
