#pragma once

#include "flight/multirotor/parameters.h"
#include "tasks/task.h"

namespace alula {

Controller multirotor_controller(const multirotor::Rules& rules);

}  // namespace alula
