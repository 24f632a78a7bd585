#include "flight/quadrotor/parameters.h"

#include <cmath>
#include <numbers>

#include "flight/specs.h"

namespace alula {
namespace {

using flight::kScaleBounds;

constexpr Bounds kSize{0, 1000};

void read_episode(ParameterTable& table, QuadrotorParameters& p) {
  p.control_rate_hz = table.number("control_rate_hz", 100, {10, 10'000},
                                   "Actions, and integration steps, per second");
  p.action_history = table.integer("action_history", 4, {0, kMaxActionHistory},
                                   "How many of its last actions the policy sees");
  const std::string path = table.choice("path", {"figure-eight", "hover"},
                                        R"(The reference: "figure-eight" or "hover")");
  const float size =
      table.single("path_size", 1, kSize, "The eight is (0.5 sin 2a, sin a, 0) times this [m]");
  p.path_size = path == "hover" ? 0 : size;
  p.lap_seconds = table.single("lap_seconds", 6.5, {0.1, 1e4}, "Time for one lap [s]");
  p.small_path_share = table.single(
      "small_path_share", 0.25, {0, 1},
      "Share of training episodes on a path of random smaller size; none in evaluation");
  const auto steps = [&](double seconds) {
    return static_cast<int>(std::lround(seconds * p.control_rate_hz));
  };
  p.episode_steps = steps(table.number("episode_seconds", 5, {0.1, 3600}, "The time limit [s]"));
  p.short_episode_share = table.single(
      "short_episode_share", 0, {0, 1},
      "Share of training episodes with a random shorter time limit; none in evaluation");
  p.settle_steps = steps(
      table.number("settle_seconds", 2, {0, 3600}, "The start that the metrics leave out [s]"));
  p.max_position_error = table.single("max_position_error", 1.5, {0.01, 1e6},
                                      "A larger error on any axis is a crash [m]");
  p.max_body_rate = table.single("max_body_rate", 35, {0.01, 1000},
                                 "A larger rate about any axis is a crash [rad/s]");
}

void read_start(ParameterTable& table, QuadrotorParameters& p) {
  p.start_position =
      table.single("start_position", 0.5, kSize, "Largest position error per axis at a start [m]");
  p.start_velocity =
      table.single("start_velocity", 1, kSize, "Largest velocity error per axis at a start [m/s]");
  p.start_body_rate =
      table.single("start_body_rate", 1, kSize, "Largest rate per axis at a start [rad/s]");
  p.start_angle = std::numbers::pi_v<float> / 180 *
                  table.single("start_angle_degrees", 60, {0, 180},
                               "Largest rotation at a start, about a random axis");
}

void read_randomisation(ParameterTable& table, QuadrotorParameters& p) {
  p.mass_scale = table.interval("mass_scale", {0.8, 1.2}, kScaleBounds,
                                "Factor on the mass: drawn per episode from [low, high], or fixed");
  p.inertia_scale = table.interval("inertia_scale", {0.8, 1.2}, kScaleBounds,
                                   "Factor on the inertia, drawn likewise");
  p.thrust_scale = table.interval("thrust_scale", {0.9, 1.1}, kScaleBounds,
                                  "Factor on all thrust, drawn likewise");
  p.lag_scale = table.interval("lag_scale", {0.5, 1.5}, kScaleBounds,
                               "Factor on the motor lag, drawn likewise");
  p.delay_steps = flight::read_delay(table, {0, 1}, kMaxDelaySteps);
  p.wind = table.interval("wind", {0, 0.05}, {0, kMaxWind},
                          "Steady force per axis, of either sign, drawn likewise [weight]");
  p.torque = table.interval("torque", {0, 0}, kSize,
                            "Steady torque per body axis, of either sign, drawn likewise [N m]");
  p.motor_mismatch = table.single("motor_mismatch", 0, {0, 1},
                                  "Largest share by which one rotor's thrust is off, per episode");
  p.drag = table.single("drag", 0, kSize, "Force against the velocity [N s/m]");
  p.gust =
      table.single("gust", 0, {0, 10}, "Standard deviation of a wandering force per axis [weight]");
  p.gust_seconds = table.single("gust_seconds", 1, {1e-3, 1000}, "Correlation time of gusts [s]");
}

void read_noise(ParameterTable& table, QuadrotorParameters& p) {
  p.position_noise = table.single("position_noise", 0.002, kSize, "Sensor noise, as sigma [m]");
  p.velocity_noise = table.single("velocity_noise", 0.01, kSize, "Sensor noise, as sigma [m/s]");
  p.body_rate_noise =
      table.single("body_rate_noise", 0.02, kSize, "Sensor noise, as sigma [rad/s]");
  p.attitude_noise = table.single("attitude_noise", 0, {0, 1}, "Sensor noise, as sigma [rad]");
}

void read_reward(ParameterTable& table, QuadrotorParameters& p) {
  p.reward = {
      .alive = table.single("reward_alive", 2, kSize,
                            "A step's reward is this less the costs, and never below 0"),
      .position = table.single("cost_position", 1.5, kSize, "Cost per m of position error"),
      .velocity = table.single("cost_velocity", 0.1, kSize, "Cost per m/s of velocity error"),
      .body_rate = table.single("cost_body_rate", 0.02, kSize, "Cost per rad/s of body rate"),
      .yaw = table.single("cost_yaw", 0.5, kSize, "Cost per unit of the quaternion's z"),
      .action_change = table.single("cost_action_change", 0.1, kSize,
                                    "Cost per unit of distance from the last action"),
  };
}

}  // namespace

QuadrotorParameters read_quadrotor_parameters(ParameterTable& table, const std::string& airframe) {
  QuadrotorParameters p;
  read_episode(table, p);
  read_start(table, p);
  read_randomisation(table, p);
  read_noise(table, p);
  read_reward(table, p);
  p.gravity = table.single("gravity", 9.81, {0.01, 1000}, "Gravity [m/s^2]");
  p.airframe = read_airframe(table, airframe, p.gravity);
  return p;
}

}  // namespace alula
