#pragma once

#include <array>

#include "flight/airframe.h"

namespace alula::multirotor {

constexpr int kMostRotors = 8;
constexpr int kMostDelaySteps = 15;
constexpr int kMostActionHistory = 8;
constexpr double kMostWind = 100;

/// Where each part of the observation starts. Vectors are in the body frame, and errors are actual
/// minus reference.
namespace seen {
constexpr int kPositionError = 0;  // shortened to position_error_clip
constexpr int kVelocityError = 3;  // shortened to velocity_error_clip
constexpr int kReferenceAcceleration = 6;
constexpr int kReferenceVelocity = 9;
constexpr int kUp = 12;
constexpr int kHeading = 15;  // (cos yaw, sin yaw, 0) of the wanted yaw
constexpr int kBodyRate = 18;
constexpr int kYawRate = 21;  // the wanted one
/// `action_history` actions as they were commanded, newest first; the hover action at a start.
constexpr int kActions = 22;
}  // namespace seen

/// Whose observation and commands the policy has: Alula's controller's, or those of PX4's module
/// mc_raptor. That sees, in the world turned to the wanted heading, the position error, the
/// rotation row by row and the velocity error; then the body rate and its last action.
enum class Host { kOwn, kPx4 };

/// What is asked of a vehicle, once its thrust and lag have been allowed for.
struct Envelope {
  float acceleration = 0;  // of the reference, as a length
  float speed = 0;
  float yaw_rate = 0;
  float tilt = 0;  // of a start, in radians
};

/// An action a in [-1, 1] is the rotor speed middle + a · reach, within [0, 1].
struct CommandScale {
  float middle = 0;
  float reach = 0;
  float hover_action = 0;

  float lowest() const { return middle - reach; }
};

struct Reward {
  float alive, near, near_range, position, velocity, approach_speed, body_rate, yaw, tilt;
  float free_tilt;  // in radians
  float action_change;
};

/// The table `[env]` of the multirotor task. parameters.cpp gives each key's meaning and unit.
struct Rules {
  Host host = Host::kOwn;
  double control_rate_hz = 0;
  int action_history = 0;
  float position_error_clip = 0;
  float velocity_error_clip = 0;
  float max_body_rate = 0;
  float max_position_error = 0;
  int episode_steps = 0;
  float short_episode_share = 0;
  int settle_steps = 0;

  float hover_share = 0;
  Bounds path_rate;
  float vertical_share = 0;
  float turning_share = 0;
  float jump_share = 0;
  float jump_distance = 0;

  float start_position = 0;
  float start_velocity = 0;
  float start_body_rate = 0;
  float start_tilt = 0;  // in radians
  float flip_share = 0;
  float flip_body_rate = 0;
  float takeoff_share = 0;

  Bounds mass_scale, inertia_scale, thrust_scale, weak_motor, lag_scale, extra_lag, delay_steps;
  float least_delay_share = 0;

  float gravity = 0;
  Bounds side_drag, vertical_drag, drag_height, wind;
  float gust_share = 0;
  float gust_seconds = 0;

  Bounds noise_scale;
  float position_noise = 0;
  float velocity_noise = 0;
  float body_rate_noise = 0;
  float attitude_noise = 0;

  Reward reward{};

  Airframe airframe;
  float arm = 0;  // the rotors' mean distance from the z axis
  float agility = 0;
  Envelope envelope;
  std::array<CommandScale, kMostRotors> commands{};

  int rotors() const { return static_cast<int>(airframe.rotors.size()); }
  const char* name() const { return host == Host::kPx4 ? "multirotor-px4" : "multirotor"; }
};

/// A policy's controller keeps the speeds and the envelope of the vehicle that it was `trained` on,
/// whichever it flies.
Rules read_rules(ParameterTable& table, Host host = Host::kOwn, const Rules* trained = nullptr);

}  // namespace alula::multirotor
