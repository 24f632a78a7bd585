#include "flight/controller.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <numeric>
#include <vector>

#include "deploy/c_parts.h"
#include "deploy/text.h"

namespace alula {
namespace {

/// A longer gap than this means that something else has been flying.
constexpr int kRestartPeriods = 25;

/// For each of PX4's motors, the airframe's. Any layout but an X keeps the airframe's order.
std::vector<std::size_t> px4_order(const Rotors& rotors) {
  if (const auto corners = corner_rotors(rotors)) {
    const auto [front_right, back_right, back_left, front_left] = *corners;
    return {front_right, back_left, front_left, back_right};
  }
  std::vector<std::size_t> order(rotors.size());
  std::iota(order.begin(), order.end(), 0);
  return order;
}

std::string motor_table(const Rotors& rotors, const std::vector<std::size_t>& order) {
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

std::array<float, 3> thrust_shares(const Airframe& airframe) {
  const auto [c0, c1, c2] = airframe.thrust_curve;
  const float full = c0 + c1 + c2;
  return {c0 / full, c1 / full, c2 / full};
}

}  // namespace

Controller flight_controller(std::string_view kind, const Airframe& airframe,
                             std::span<const float> hover_actions, int action_history) {
  const std::string stem = "src/flight/templates/controller";
  const std::vector<std::size_t> order = px4_order(airframe.rotors);
  const int history_size = action_history * static_cast<int>(airframe.rotors.size());
  return {.header = stem + ".h.in",
          .sources = {stem + ".c.in", fmt::format("{}_{}.c.in", stem, kind), stem + "_thrust.c.in"},
          .values = {{"restart_periods", std::to_string(kRestartPeriods)},
                     {"motors", motor_table(airframe.rotors, order)},
                     {"px4_motors", fmt::format("{}", fmt::join(order, ", "))},
                     {"hover_actions", float_lines(hover_actions)},
                     {"thrust_shares", float_lines(thrust_shares(airframe))},
                     {"history_size", std::to_string(history_size)},
                     {"history_room", std::to_string(std::max(history_size, 1))}},
          .conditions = {{"is_quadrotor", kind == "quadrotor"},
                         {"is_multirotor", kind == "multirotor"}}};
}

void add_limit(Controller& controller, const std::string& name, float limit) {
  limit = std::min(limit, kSmallestObservationLimit);
  controller.values.insert(
      {{name, float_literal(limit)}, {name + "_text", fmt::format("{:.3g}", limit)}});
}

}  // namespace alula
