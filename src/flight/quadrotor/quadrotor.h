#pragma once

#include "flight/quadrotor/parameters.h"

namespace alula {

Task quadrotor_task();
Task quadrotor_x500_task();

Controller quadrotor_controller(const QuadrotorParameters& p);

}  // namespace alula
