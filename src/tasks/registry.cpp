#include "tasks/registry.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "alula/errors.h"
#include "core/key_error.h"
#include "core/suggest.h"
#include "io/safetensors_header.h"
#include "tasks/built_in.h"

namespace alula {
namespace {

struct Built {
  std::unique_ptr<Env> env;
  std::vector<TaskParameter> parameters;
};

Built build(const TaskBuilder& builder, const Parameters& given, int count, TaskMode mode) {
  if (count < 1) {
    throw ConfigError("a task needs at least 1 environment, not " + std::to_string(count));
  }
  ParameterTable table(given);
  std::unique_ptr<Env> env = builder(table, count, mode);
  table.refuse_unknown_keys();
  return {std::move(env), table.declared()};
}

bool have_same_interface(const EnvSpec& a, const EnvSpec& b) {
  return a.observation_size == b.observation_size && a.privileged_size == b.privileged_size &&
         a.agents == b.agents && a.action_low == b.action_low && a.action_high == b.action_high &&
         a.control_rate_hz == b.control_rate_hz;
}

// The two have the same interface, and no built-in task's state depends on more than that.
void copy_state(Env& from, Env& to) {
  StateList sources;
  StateList targets;
  from.list_state(sources);
  to.list_state(targets);
  for (std::size_t i = 0; i < sources.arrays().size(); ++i) {
    const detail::StateArray& array = sources.arrays()[i];
    std::byte* target = targets.arrays()[i].data;
    const std::size_t element_size = size_of(array.type);
    for (std::size_t row = 0; row < array.rows; ++row) {
      for (std::size_t col = 0; col < array.cols; ++col) {
        const std::size_t offset = row * array.row_stride + col * array.col_stride;
        std::memcpy(target + offset, array.data + offset, element_size);
      }
    }
  }
}

/// Changes a parameter the way a checkpoint restores one: it builds the task anew and carries the
/// listed state over. So the two cannot disagree, and no task needs code for it.
class BuiltInEnv final : public Env {
 public:
  BuiltInEnv(const TaskBuilder& builder, const Parameters& given, int count, TaskMode mode)
      : builder_(builder), mode_(mode), built_(build(builder, given, count, mode)) {
    spec_ = built_.env->spec();
  }

  const EnvSpec& spec() const override { return spec_; }
  int size() const override { return built_.env->size(); }
  void reset(std::uint64_t seed, const EnvOutput& output) override {
    built_.env->reset(seed, output);
  }
  void step(std::span<const float> actions, const EnvOutput& output) override {
    built_.env->step(actions, output);
  }
  void list_state(StateList& state) override { built_.env->list_state(state); }

  void set_parameter(const std::string& key, const Parameter& value) override {
    Parameters current;
    for (const TaskParameter& parameter : built_.parameters) {
      current.emplace(parameter.key, parameter.value);
    }
    Built changed = build(builder_, overlay(std::move(current), {{key, value}}), size(), mode_);
    if (!have_same_interface(spec_, changed.env->spec())) {
      throw ConfigError("env." + key +
                        " cannot take that value while the task runs, because its observations, "
                        "actions or control rate would change; set it at the start");
    }
    copy_state(*built_.env, *changed.env);
    built_ = std::move(changed);
    spec_.rest_action = built_.env->spec().rest_action;
  }

 private:
  TaskBuilder builder_;
  TaskMode mode_;
  Built built_;
  EnvSpec spec_;  // a copy, so that references to it outlive a change
};

std::deque<Task>& registry() {
  static std::deque<Task> tasks = built_in_tasks();
  return tasks;
}

}  // namespace

Task declared_task(const std::string& name, const std::string& algorithm,
                   const std::string& summary, const TaskBuilder& builder, Scene scene) {
  Task task;
  task.name = name;
  task.default_algorithm = algorithm;
  task.summary = summary;
  task.resolve = [builder](const Parameters& given) {
    return build(builder, given, 1, TaskMode::kEvaluation).parameters;
  };
  task.make = [builder](int count, const Parameters& given, TaskMode mode) {
    return std::make_unique<BuiltInEnv>(builder, given, count, mode);
  };
  task.scene = std::move(scene);
  return task;
}

const std::deque<Task>& all_tasks() { return registry(); }

const Task* find_task(std::string_view name) {
  for (const Task& task : all_tasks()) {
    if (task.name == name) return &task;
  }
  return nullptr;
}

const Task& require_task(std::string_view name) {
  if (const Task* task = find_task(name)) return *task;
  std::vector<std::string> names;
  names.reserve(all_tasks().size());
  for (const Task& task : all_tasks()) names.emplace_back(task.name);
  const std::string hint = did_you_mean(name, names);
  throw KeyError({"task"}, "unknown task '" + std::string(name) + "'" +
                               (hint.empty() ? "; 'alula tasks' lists them" : hint));
}

bool is_built_in(const Env& env) { return dynamic_cast<const BuiltInEnv*>(&env) != nullptr; }

Parameters overlay(Parameters base, const Parameters& changes) {
  for (const auto& change : changes) {
    const std::string prefix = change.first + '.';
    std::erase_if(base, [&](const auto& entry) { return entry.first.starts_with(prefix); });
    base.erase(change.first);
  }
  base.insert(changes.begin(), changes.end());
  return base;
}

std::unique_ptr<Env> make_task(const std::string& name, int count, const Parameters& parameters,
                               TaskMode mode) {
  return require_task(name).make(count, parameters, mode);
}

}  // namespace alula
