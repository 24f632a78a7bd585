#pragma once

#include <fmt/format.h>

#include <array>

#include "alula/parameters.h"

namespace alula {

/// A Crazyflie's rotors, where rotor i is motor `motors[i]`, counted from 0.
inline Parameters rotors_in_order(const std::array<int, 4>& motors, bool is_mirrored = false) {
  constexpr std::array<double, 4> kForward = {0.028, -0.028, -0.028, 0.028};
  constexpr std::array<double, 4> kLeft = {-0.028, -0.028, 0.028, 0.028};
  Parameters env = {{"airframe", std::string("crazyflie")}};
  for (std::size_t i = 0; i < motors.size(); ++i) {
    const std::string rotor = fmt::format("airframe.rotors.{}.", i);
    env[rotor + "position"] = std::vector{kForward[motors[i]], kLeft[motors[i]], 0.0};
    env[rotor + "direction"] = std::string((motors[i] % 2 == 0) != is_mirrored ? "ccw" : "cw");
  }
  return env;
}

/// Not its own inverse, so that a table that is read backwards shows.
constexpr std::array<int, 4> kShuffled = {2, 0, 3, 1};

}  // namespace alula
