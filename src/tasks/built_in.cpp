#include "tasks/built_in.h"

#include <cstring>
#include <optional>

#include "alula/errors.h"
#include "config/layers.h"
#include "formats/safetensors_header.h"
#include "tasks/simulation.h"

namespace alula {
namespace {

// The two have the same spec, and no built-in task's state depends on more than that.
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
class BuiltInEnv final : public Simulated {
 public:
  BuiltInEnv(const TaskBuilder& builder, const Parameters& given, int count, TaskMode mode,
             TaskBuilder differentiable = {})
      : builder_(builder), differentiable_(std::move(differentiable)), mode_(mode), table_(given) {
    if (count < 1)
      throw ConfigError("a task needs at least 1 environment, not " + std::to_string(count));
    take(builder(table_, count, mode));
    table_.refuse_unknown_keys();
    spec_ = env_->spec();
  }

  const std::vector<TaskParameter>& parameters() const { return table_.declared(); }

  const EnvSpec& spec() const override { return spec_; }
  int size() const override { return env_->size(); }
  void reset(std::uint64_t seed, const EnvOutput& output) override { env_->reset(seed, output); }
  void step(std::span<const float> actions, const EnvOutput& output) override {
    env_->step(actions, output);
  }
  void list_state(StateList& state) override { env_->list_state(state); }

  void set_parameter(const std::string& key, const Parameter& value) override {
    BuiltInEnv changed = rebuilt({{key, value}});
    detail::require_same_spec(spec_, changed.spec_, key);
    if (options_) changed.prepare(*options_);
    copy_state(*this, changed);
    table_ = std::move(changed.table_);
    take(std::move(changed.env_));
    spec_.rest_action = changed.spec_.rest_action;
  }

  bool prepare(const Options& options) override {
    if (differentiable_) {
      builder_ = std::exchange(differentiable_, {});
      take(std::move(rebuilt({}).env_));
    }
    if (simulated_ != nullptr) options_ = options;
    return simulated_ != nullptr && simulated_->prepare(options);
  }
  int tape_rows(int envs) const override { return simulated_->tape_rows(envs); }
  void set_difficulty(float difficulty) override { simulated_->set_difficulty(difficulty); }
  void record(Matrix tape) override { simulated_->record(tape); }
  void step_back(const Step& step) override { simulated_->step_back(step); }

  std::shared_ptr<const Programs> programs() override {
    return simulated_ != nullptr ? simulated_->programs() : nullptr;
  }
  Matrix state() const override { return simulated_->state(); }
  int block() const override { return simulated_->block(); }
  void replace_episode(int instance, Matrix column, std::span<float> metrics) override {
    simulated_->replace_episode(instance, column, metrics);
  }

 private:
  void take(std::unique_ptr<Env> env) {
    env_ = std::move(env);
    simulated_ = dynamic_cast<Simulated*>(env_.get());
  }

  BuiltInEnv rebuilt(const Parameters& changes) const {
    Parameters current;
    for (const TaskParameter& each : parameters()) current[each.key] = each.value;
    return {builder_, overlay(std::move(current), changes), size(), mode_};
  }

  TaskBuilder builder_;
  TaskBuilder differentiable_;
  TaskMode mode_;
  ParameterTable table_;
  std::unique_ptr<Env> env_;
  Simulated* simulated_ = nullptr;  // the same, if it has equations
  EnvSpec spec_;                    // a copy, so that references to it outlive a change
  std::optional<Options> options_;
};

}  // namespace

Task declared_task(const std::string& name, const std::string& algorithm,
                   const std::string& summary, const TaskBuilder& builder, Scene scene,
                   const TaskBuilder& differentiable) {
  Task task{{name, algorithm}, summary};
  task.preset = [name](std::string_view each) { return find_preset(name, each); };
  task.resolve = [builder](const Parameters& given) {
    return BuiltInEnv(builder, given, 1, TaskMode::kEvaluation).parameters();
  };
  task.make = [builder, differentiable](int count, const Parameters& given, TaskMode mode) {
    return std::make_unique<BuiltInEnv>(builder, given, count, mode, differentiable);
  };
  task.scene = std::move(scene);
  return task;
}

std::unique_ptr<Env> make_declared(const TaskBuilder& builder, int count, const Parameters& given) {
  return std::make_unique<BuiltInEnv>(builder, given, count, TaskMode::kEvaluation);
}

bool is_built_in(const Env& env) { return dynamic_cast<const BuiltInEnv*>(&env) != nullptr; }

}  // namespace alula
