#pragma once

#include <string>
#include <vector>

#include "command.h"
#include "sweep/plan.h"

namespace alula::cli {

/// Those of `train` that configure a run, and those that make a sweep of it.
std::vector<Option> plan_options();

/// Resolves every point of the grid. Throws ConfigError or FileError.
sweep::Plan make_plan(const Arguments& arguments, const Hooks& hooks);

/// `message`, after the point of the grid that it is about, if there is a grid.
std::string about(const sweep::Point& point, const std::string& message);

}  // namespace alula::cli
