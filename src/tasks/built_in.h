#pragma once

#include "alula/batch_env.h"
#include "tasks/parameter_table.h"
#include "tasks/registry.h"

namespace alula {

/// Declares a task's parameters in `table` and builds `count` instances from their values.
using TaskBuilder =
    std::function<std::unique_ptr<Env>(ParameterTable& table, int count, TaskMode mode)>;

/// For a struct as `make_env` takes it, which declares its parameters in its constructor.
template <class T>
std::unique_ptr<Env> build_batch(ParameterTable& table, int count, TaskMode /*mode*/) {
  return make_env(T(table), count);
}

/// A task whose parameters are checked, documented and changeable, all by its builder. Where that
/// gives no derivative, `differentiable` may build the same task with one.
Task declared_task(const std::string& name, const std::string& algorithm,
                   const std::string& summary, const TaskBuilder& builder, Scene scene,
                   const TaskBuilder& differentiable = {});

/// Instances for evaluation, with their parameters checked as those of a declared task are.
std::unique_ptr<Env> make_declared(const TaskBuilder& builder, int count, const Parameters& given);

Task pendulum_task();
Task pendulum_position_task();
Task pendulum_velocity_task();
Task mountain_car_task();
Task recall_task();
Task bottleneck_task();

/// The range of every key that counts an episode's steps.
constexpr Bounds kEpisodeSteps{1, 1e9};

}  // namespace alula
