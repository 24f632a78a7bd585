#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <numbers>
#include <numeric>
#include <string>
#include <vector>

#include "deploy/c_parts.h"
#include "deploy/text.h"
#include "flight/quadrotor/quadrotor.h"

namespace alula {
namespace {

/// A longer gap than this means that something else has been flying.
constexpr int kRestartPeriods = 25;

/// The signs of (forward, left) of PX4's quadrotor X: front right, back left, front left, back
/// right.
constexpr std::array<std::array<float, 2>, 4> kPx4Corners = {{{1, -1}, {-1, 1}, {1, 1}, {-1, -1}}};

/// For each of PX4's motors, the airframe's. Any layout but an X keeps the airframe's order.
std::vector<std::size_t> px4_order(const std::vector<Rotor>& rotors) {
  std::vector<std::size_t> order;
  for (const std::array<float, 2>& corner : kPx4Corners) {
    const auto found = std::find_if(rotors.begin(), rotors.end(), [&](const Rotor& rotor) {
      return rotor.position[0] * corner[0] > 0 && rotor.position[1] * corner[1] > 0;
    });
    if (found != rotors.end()) order.push_back(static_cast<std::size_t>(found - rotors.begin()));
  }
  if (order.size() != kPx4Corners.size() || rotors.size() != kPx4Corners.size()) {
    order.resize(rotors.size());
    std::iota(order.begin(), order.end(), 0);
  }
  return order;
}

std::string motor_table(const std::vector<Rotor>& rotors, const std::vector<std::size_t>& order) {
  std::string table = " *   FLU  PX4  forward     left  spin  hover";
  for (std::size_t i = 0; i < rotors.size(); ++i) {
    const Rotor& rotor = rotors[i];
    table +=
        fmt::format("\n *   {:3}  {:3}  {:7.3f}  {:7.3f}  {:4}  {:.3f}", i,
                    std::find(order.begin(), order.end(), i) - order.begin(), rotor.position[0],
                    rotor.position[1], rotor.spin > 0 ? "cw" : "ccw", rotor.hover_speed);
  }
  return table;
}

void add_motors(const std::vector<Rotor>& rotors, Controller& controller) {
  const std::vector<std::size_t> order = px4_order(rotors);
  std::vector<float> hover_actions;
  hover_actions.reserve(rotors.size());
  for (const Rotor& rotor : rotors) hover_actions.push_back(rotor.hover_action());
  controller.values.insert({{"motors", motor_table(rotors, order)},
                            {"px4_motors", fmt::format("{}", fmt::join(order, ", "))},
                            {"hover_actions", float_lines(hover_actions)}});
}

std::string limit_literal(float limit) {
  return float_literal(std::min(limit, kSmallestObservationLimit));
}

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
  controller.values.insert({{"position_limit", limit_literal(position)},
                            {"velocity_limit", limit_literal(velocity)},
                            {"half_heading_limit_cos", float_literal(std::cos(heading / 2))},
                            {"half_heading_limit_sin", float_literal(std::sin(heading / 2))},
                            {"body_rate_limit", limit_literal(p.max_body_rate)},
                            {"acceleration_x_limit", limit_literal(2 * acceleration)},
                            {"acceleration_y_limit", limit_literal(acceleration)}});
}

void add_layout(const QuadrotorParameters& p, Controller& controller) {
  namespace layout = quadrotor_observation;
  const int history_size = p.observation_size() - layout::kActions;
  controller.values.insert({{"position_error", std::to_string(layout::kPositionError)},
                            {"velocity_error", std::to_string(layout::kVelocityError)},
                            {"acceleration", std::to_string(layout::kReferenceAcceleration)},
                            {"rotation", std::to_string(layout::kRotation)},
                            {"body_rate", std::to_string(layout::kBodyRate)},
                            {"history_size", std::to_string(history_size)},
                            {"history_room", std::to_string(std::max(history_size, 1))}});
}

}  // namespace

Controller quadrotor_controller(const QuadrotorParameters& p) {
  Controller controller{"src/flight/templates/controller",
                        {{"restart_periods", std::to_string(kRestartPeriods)}}};
  add_motors(p.airframe.rotors, controller);
  add_limits(p, controller);
  add_layout(p, controller);
  return controller;
}

}  // namespace alula
