// The one place that names what plugs in from the side.

#include "flight/autopilots.h"
#include "flight/multirotor/multirotor.h"
#include "flight/quadrotor/quadrotor.h"
#include "tasks/built_in.h"

std::vector<alula::ExportFormat> alula::plugged_in_formats() { return autopilot_formats(); }

std::deque<alula::Task> alula::built_in_tasks() {
  return {pendulum_task(),          mountain_car_task(), pendulum_position_task(),
          pendulum_velocity_task(), recall_task(),       quadrotor_task(),
          quadrotor_x500_task(),    bottleneck_task(),   multirotor_task(),
          multirotor_px4_task()};
}
