#pragma once

// Settings and readings for the tests that look into the multirotor's state.

#include "core/derivative.h"
#include "flight/every_key.h"
#include "flight/multirotor/parameters.h"
#include "flight/ring_airframe.h"
#include "flight/vehicles.h"
#include "tasks/statistics.h"

namespace alula::multirotor_rig {

namespace seen = multirotor::seen;
using testing::AllOf;
using testing::DoubleNear;
using testing::Each;
using testing::ElementsAre;
using testing::Ge;
using testing::Le;

constexpr double kPi = std::numbers::pi;
constexpr double kDt = 0.01;
constexpr int kMany = 10'000;

/// A hover in still air, in which nothing but the heading is random, and nothing is a crash.
inline Parameters calm(const Parameters& changes = {}, int rotors = 4) {
  Parameters all = overlay(ring_airframe(rotors), {{"control_rate_hz", 1 / kDt},
                                                   {"episode_seconds", 5.0},
                                                   {"action_history", 2.0},
                                                   {"command_range", List{0.5, 1.5}},
                                                   {"max_position_error", 1e6},
                                                   {"max_body_rate", 1e3}});
  for (const char* key : {"turning_share", "jump_share", "start_position", "start_velocity",
                          "start_body_rate", "start_tilt_degrees", "flip_share", "takeoff_share",
                          "extra_lag", "delay_steps", "least_delay_share", "side_drag",
                          "vertical_drag", "drag_height", "wind", "gust_share", "noise_scale"}) {
    all[key] = 0.0;
  }
  for (const char* key : {"hover_share", "agility", "mass_scale", "inertia_scale", "thrust_scale",
                          "weak_motor", "lag_scale"}) {
    all[key] = 1.0;
  }
  return overlay(all, changes);
}

inline const Parameters kOnTheMove{{"hover_share", 0.0},       {"path_speed", 6.0},
                                   {"path_acceleration", 9.0}, {"path_rate", List{0.5, 4}},
                                   {"vertical_share", 0.5},    {"turning_share", 1.0},
                                   {"yaw_rate", 2.0}};
inline const Parameters kOffCourse{{"start_position", 2.0},
                                   {"start_velocity", 3.0},
                                   {"start_body_rate", 4.0},
                                   {"start_tilt_degrees", 30.0}};

inline void hover(Rig& rig, int steps) {
  for (int step = 0; step < steps; ++step) rig.step(rig.env->spec().rest_action);
}

inline List get(Rig& rig, const std::string& name, int row = 0, int size = 3) {
  List values(size);
  for (int col = 0; col < size; ++col) values[col] = rig.at(name, row, col);
  return values;
}

inline void set(Rig& rig, const std::string& name, const List& values, int row = 0) {
  for (std::size_t col = 0; col < values.size(); ++col) {
    rig.at(name, row, col) = static_cast<float>(values[col]);
  }
}

inline auto is_near(const List& values, double error = 1e-5) {
  return testing::Pointwise(DoubleNear(error), values);
}

/// Of each instance's vector.
inline List lengths(Rig& rig, const std::string& name) {
  const List x = rig.listed(name, 0), y = rig.listed(name, 1);
  List sizes = rig.listed(name, 2);
  for (std::size_t i = 0; i < sizes.size(); ++i) sizes[i] = std::hypot(x[i], y[i], sizes[i]);
  return sizes;
}

inline List bearings(Rig& rig, const std::string& name) {
  const List x = rig.listed(name, 0);
  List angles = rig.listed(name, 1);
  for (std::size_t i = 0; i < x.size(); ++i) angles[i] = std::atan2(angles[i], x[i]);
  return angles;
}

inline List tilts_in_degrees(Rig& rig) {
  const List x = rig.listed("quaternion", 1);
  List tilts = rig.listed("quaternion", 2);
  for (std::size_t i = 0; i < x.size(); ++i) {
    tilts[i] = 360 / kPi * std::asin(std::min(std::hypot(x[i], tilts[i]), 1.0));
  }
  return tilts;
}

inline double share_above(const List& values, double bound) {
  const auto count = std::ranges::count_if(values, [&](double x) { return std::abs(x) > bound; });
  return static_cast<double>(count) / static_cast<double>(values.size());
}

inline double largest(const List& values) { return std::ranges::max(values); }

inline List difference(List a, const List& b) {
  for (std::size_t i = 0; i < a.size(); ++i) a[i] -= b[i];
  return a;
}

inline double norm(const List& a) { return std::hypot(a[0], a[1], a[2]); }

/// By Rodrigues' formula, from the quaternion's axis and angle.
inline List in_body_frame(const List& quaternion, const List& v) {
  const double sine = std::hypot(quaternion[1], quaternion[2], quaternion[3]);
  const double angle = -2 * std::atan2(sine, quaternion[0]);
  const List k{quaternion[1] / sine, quaternion[2] / sine, quaternion[3] / sine};
  const double along = (k[0] * v[0] + k[1] * v[1] + k[2] * v[2]) * (1 - std::cos(angle));
  List turned(3);
  for (int i = 0; i < 3; ++i) {
    const double across = k[(i + 1) % 3] * v[(i + 2) % 3] - k[(i + 2) % 3] * v[(i + 1) % 3];
    turned[i] = v[i] * std::cos(angle) + across * std::sin(angle) + k[i] * along;
  }
  return turned;
}

}  // namespace alula::multirotor_rig
