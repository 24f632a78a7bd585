#pragma once

#include <memory>

#include "alula/tasks.h"
#include "tasks/parameter_table.h"

namespace alula {

/// Declares a task's parameters in `table` and builds `count` instances from their values.
using TaskBuilder = std::unique_ptr<Env>(ParameterTable& table, int count, TaskMode mode);

TaskBuilder build_pendulum;
TaskBuilder build_pendulum_position;
TaskBuilder build_pendulum_velocity;
TaskBuilder build_mountain_car;
TaskBuilder build_recall;
TaskBuilder build_quadrotor;
TaskBuilder build_quadrotor_x500;
TaskBuilder build_bottleneck;

int quadrotor_episode_steps(const Parameters& given);

/// The range of every key that counts an episode's steps.
constexpr Bounds kEpisodeSteps{1, 1e9};

}  // namespace alula
