#include "flight/controller.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <string>
#include <vector>

#include "deploy/text.h"
#include "flight/quadrotor/quadrotor.h"

namespace alula {
namespace {

void add_limits(const QuadrotorParameters& p, Controller& controller) {
  // Starts cover their own range, and the speed that closing their distance takes: about 1.5 m/s
  // for 0.5 m. Even a start at the setpoint drifts a little.
  const float distance = std::min(std::max(p.start_position, 0.1F), p.max_position_error);
  const float velocity = std::max(p.start_velocity, std::sqrt(4.5F * distance));
  // A policy approaches at up to 3 m/s per metre of error. If that speed were clipped, it would
  // keep accelerating towards a distant setpoint.
  const float position = std::min(distance, velocity / 4);
  // A start turns about a random axis, so seldom by the whole angle about z.
  const float heading = std::max(p.start_angle / 2, std::numbers::pi_v<float> / 12);
  // The second derivative of size · (sin 2a / 2, sin a, 0)
  const float rate = 2 * std::numbers::pi_v<float> / p.lap_seconds;
  const float acceleration = p.path_size * rate * rate;
  add_limit(controller, "position_limit", position);
  add_limit(controller, "velocity_limit", velocity);
  add_limit(controller, "body_rate_limit", p.max_body_rate);
  add_limit(controller, "acceleration_x_limit", 2 * acceleration);
  add_limit(controller, "acceleration_y_limit", acceleration);
  controller.values.insert({{"half_heading_limit_cos", float_literal(std::cos(heading / 2))},
                            {"half_heading_limit_sin", float_literal(std::sin(heading / 2))}});
}

void add_layout(Controller& controller) {
  namespace layout = quadrotor_observation;
  controller.values.insert({{"position_error", std::to_string(layout::kPositionError)},
                            {"velocity_error", std::to_string(layout::kVelocityError)},
                            {"acceleration", std::to_string(layout::kReferenceAcceleration)},
                            {"rotation", std::to_string(layout::kRotation)},
                            {"body_rate", std::to_string(layout::kBodyRate)}});
}

}  // namespace

Controller quadrotor_controller(const QuadrotorParameters& p) {
  std::vector<float> hover_actions;
  for (const Rotor& rotor : p.airframe.rotors) hover_actions.push_back(rotor.hover_action());
  Controller controller =
      flight_controller("quadrotor", p.airframe, hover_actions, p.action_history);
  controller.flash_bytes = 2048;
  add_limits(p, controller);
  add_layout(controller);
  return controller;
}

}  // namespace alula
