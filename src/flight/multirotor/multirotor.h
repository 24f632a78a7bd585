#pragma once

#include "tasks/task.h"

namespace alula {

Task multirotor_task();
Task multirotor_px4_task();

}  // namespace alula
