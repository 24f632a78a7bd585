#pragma once

#include <fmt/format.h>

#include <cmath>
#include <numbers>

#include "alula/parameters.h"

namespace alula {

/// 2 kg under a gravity of 10, on arms of 25 cm. An even number of rotors hovers at half speed.
inline Parameters ring_airframe(int rotors) {
  using List = std::vector<double>;
  Parameters ring{{"gravity", 10.0},
                  {"airframe.mass", 2.0},
                  {"airframe.inertia", List{0.02, 0.025, 0.04}},
                  {"airframe.thrust_curve", List{0, 0, 80.0 / rotors}},
                  {"airframe.torque_ratio", 0.02},
                  {"airframe.lag_up", 0.04},
                  {"airframe.lag_down", 0.05}};
  for (int r = 0; r < rotors; ++r) {
    const double angle = 2 * std::numbers::pi * r / rotors;
    ring[fmt::format("airframe.rotors.{}.position", r)] =
        List{0.25 * std::cos(angle), 0.25 * std::sin(angle), 0};
    ring[fmt::format("airframe.rotors.{}.direction", r)] = std::string(r % 2 == 0 ? "cw" : "ccw");
  }
  return ring;
}

}  // namespace alula
