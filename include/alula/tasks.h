#pragma once

#include <memory>
#include <string>

#include "alula/env.h"
#include "alula/parameters.h"

namespace alula {

/// Some tasks mix easier episodes into training. Evaluation never has them.
enum class TaskMode { kTraining, kEvaluation };

/// `count` instances of a built-in or registered task. Throws ConfigError for a bad name or
/// parameter.
std::unique_ptr<Env> make_task(const std::string& name, int count,
                               const Parameters& parameters = {},
                               TaskMode mode = TaskMode::kEvaluation);

}  // namespace alula
