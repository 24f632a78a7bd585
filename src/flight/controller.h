#pragma once

#include <span>
#include <string>
#include <string_view>

#include "flight/airframe.h"
#include "tasks/task.h"

namespace alula {

/// What every flight controller has: frames, motor order, clock and action history. `kind` is
/// "quadrotor" or "multirotor"; the caller adds the values of templates/controller_KIND.c.in.
/// `hover_actions`, one for each rotor, fill the history at a start.
Controller flight_controller(std::string_view kind, const Airframe& airframe,
                             std::span<const float> hover_actions, int action_history);

/// Adds `name` as a C constant, small enough for any exported policy, and `name`_text for comments.
void add_limit(Controller& controller, const std::string& name, float limit);

}  // namespace alula
