#pragma once

#include "tasks/task.h"

namespace alula {

Task multirotor_task();

}  // namespace alula
