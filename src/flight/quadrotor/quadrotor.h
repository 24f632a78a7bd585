#pragma once

#include "flight/quadrotor/parameters.h"

namespace alula {

Task quadrotor_task();
Task quadrotor_x500_task();

Controller quadrotor_controller(const QuadrotorParameters& p);

std::vector<Stress> quadrotor_stresses(const QuadrotorParameters& trained);

}  // namespace alula
