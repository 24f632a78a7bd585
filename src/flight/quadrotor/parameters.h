#pragma once

#include <string>

#include "flight/airframe.h"

namespace alula {

constexpr int kMaxActionHistory = 16;
constexpr int kMaxDelaySteps = 31;
constexpr double kMaxWind = 10;

/// Where each part of the quadrotor's observation starts. Errors are actual minus reference.
namespace quadrotor_observation {
constexpr int kPositionError = 0;  // world frame, as are the next two
constexpr int kVelocityError = 3;
constexpr int kReferenceAcceleration = 6;
constexpr int kRotation = 9;  // body to world, row by row
constexpr int kBodyRate = 18;
/// `action_history` actions as they were commanded, newest first; the hover action at a start.
constexpr int kActions = 21;
}  // namespace quadrotor_observation

/// The table `[env]` of the quadrotor tasks. parameters.cpp gives each key's meaning and unit.
struct QuadrotorParameters {
  float gravity = 0;
  double control_rate_hz = 0;
  int action_history = 0;

  float path_size = 0;  // 0 for hover
  float lap_seconds = 0;
  float small_path_share = 0;

  int episode_steps = 0;
  float short_episode_share = 0;
  int settle_steps = 0;
  float max_position_error = 0;
  float max_body_rate = 0;

  float start_position = 0;
  float start_velocity = 0;
  float start_body_rate = 0;
  float start_angle = 0;  // in radians

  Bounds mass_scale, inertia_scale, thrust_scale, lag_scale, delay_steps, wind, torque;
  float motor_mismatch = 0;
  float drag = 0;
  float gust = 0;
  float gust_seconds = 0;

  float position_noise = 0;
  float velocity_noise = 0;
  float body_rate_noise = 0;
  float attitude_noise = 0;

  struct {
    float alive, position, velocity, body_rate, yaw, action_change;
  } reward{};

  Airframe airframe;

  int rotors() const { return static_cast<int>(airframe.rotors.size()); }
  int observation_size() const {
    return quadrotor_observation::kActions + action_history * rotors();
  }
  /// The observation without noise; rotor speeds; the disturbance as acceleration 3 and angular
  /// acceleration 3; the scales of mass, inertia and lag; the delay; each rotor's thrust scale.
  int privileged_size() const { return observation_size() + 2 * rotors() + 10; }
};

QuadrotorParameters read_quadrotor_parameters(ParameterTable& table, const std::string& airframe);

}  // namespace alula
