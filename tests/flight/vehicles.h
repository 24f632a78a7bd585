#pragma once

#include <algorithm>
#include <array>
#include <cstring>

#include "alula/env.h"

namespace alula {

/// One vehicle's true state and its reference. All but the body rate is in the world frame.
struct QuadrotorState {
  std::array<float, 3> position, velocity;
  std::array<float, 4> quaternion;  // w, x, y, z, from body to world
  std::array<float, 3> body_rate;
  std::array<float, 3> reference_position, reference_velocity, reference_acceleration;
};

/// Reads a quadrotor task's listed state as it changes.
class Vehicles {
 public:
  explicit Vehicles(Env& env) {
    StateList state;
    env.list_state(state);
    for (const char* name :
         {"position", "velocity", "quaternion", "body_rate", "reference_position",
          "reference_velocity", "reference_acceleration"}) {
      arrays_.push_back(*std::ranges::find(state.arrays(), name, &detail::StateArray::name));
    }
  }

  QuadrotorState operator[](std::size_t index) const {
    QuadrotorState state{};
    auto* next = reinterpret_cast<std::byte*>(&state);
    for (const detail::StateArray& array : arrays_) {
      for (std::size_t col = 0; col < array.cols; ++col, next += sizeof(float)) {
        std::memcpy(next, array.data + index * array.row_stride + col * array.col_stride,
                    sizeof(float));
      }
    }
    return state;
  }

 private:
  std::vector<detail::StateArray> arrays_;
};

}  // namespace alula
