#include "flight/multirotor/parameters.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/key_error.h"
#include "flight/draws.h"
#include "flight/specs.h"

namespace alula::multirotor {
namespace {

using flight::kScaleBounds;

constexpr Bounds kAmount{0, 1000};
constexpr Bounds kShare{0, 1};
constexpr float kRadiansPerDegree = flight::kPi / 180;

/// Returns the rotor speeds that actions span, in hover speeds.
Bounds read_host(ParameterTable& table, Rules& p) {
  if (p.host == Host::kPx4) {  // the module's firmware fixes them all
    p.control_rate_hz = 100;
    p.action_history = 1;
    p.position_error_clip = 0.5F;
    p.velocity_error_clip = 1;
    return {0, HUGE_VAL};
  }
  p.control_rate_hz = table.number("control_rate_hz", 100, {10, 10'000},
                                   "Actions, and integration steps, per second");
  p.action_history = table.integer("action_history", 2, {0, kMostActionHistory},
                                   "How many of its last actions the policy sees");
  p.position_error_clip = table.single("position_error_clip", 0.5, {0.01, 1000},
                                       "The longest position error that the policy sees [m]");
  p.velocity_error_clip =
      table.single("velocity_error_clip", 4, {0.01, 1000}, "The same for velocity [m/s]");
  const Bounds command_range =
      table.interval("command_range", {0.3, 1.7}, {0, 100},
                     "The rotor speeds that actions span, up to full speed [hover speeds]");
  if (command_range.low > 0.99 || command_range.high < 1.01) {
    refuse_parameter("command_range", "[low, high], with 0.99 to 1.01 between them",
                     std::vector{command_range.low, command_range.high});
  }
  return command_range;
}

void read_episode(ParameterTable& table, Rules& p) {
  const auto steps = [&](double seconds) {
    return static_cast<int>(std::lround(seconds * p.control_rate_hz));
  };
  p.episode_steps = steps(table.number("episode_seconds", 5, {0.1, 600}, "The time limit [s]"));
  p.short_episode_share = table.single(
      "short_episode_share", 0.4, kShare,
      "Share of training episodes with a random shorter time limit; none in evaluation");
  p.settle_steps = steps(table.number("settle_seconds", 2, {0, 600},
                                      "What the metrics leave out after a start or a jump [s]"));
  p.max_position_error = table.single("max_position_error", 5, {0.01, 1e6},
                                      "A larger distance to the reference is a crash [m]");
  p.max_body_rate = table.single("max_body_rate", 50, {0.01, 1000},
                                 "A larger rate about any axis is a crash [rad/s]");
}

void read_references(ParameterTable& table, Rules& p) {
  p.hover_share = table.single("hover_share", 0.25, kShare, "Share of references that stand still");
  p.envelope.acceleration = table.single("path_acceleration", 10, kAmount,
                                         "Largest acceleration of a reference, × agility [m/s^2]");
  p.envelope.speed =
      table.single("path_speed", 8, kAmount, "Largest speed of a reference, × agility [m/s]");
  p.path_rate = table.interval("path_rate", {0.6, 4}, {0.01, 100},
                               "Angular frequency of each wave of a reference [rad/s]");
  p.vertical_share = table.single("vertical_share", 0.6, kShare,
                                  "How strongly a reference moves up and down, beside sideways");
  p.turning_share = table.single("turning_share", 0.5, kShare, "Share of headings that turn");
  p.envelope.yaw_rate =
      table.single("yaw_rate", 2.5, {0, 100}, "Largest rate of a heading, × agility [rad/s]");
  p.jump_share =
      table.single("jump_share", 0.25, kShare,
                   "Share of episodes in which position, velocity and heading jump once");
  p.jump_distance = table.single("jump_distance", 2, kAmount, "Longest jump, × agility [m]");
}

void read_starts(ParameterTable& table, Rules& p) {
  p.start_position = table.single("start_position", 1, kAmount, "Largest distance at a start [m]");
  p.start_velocity =
      table.single("start_velocity", 1, kAmount, "Largest velocity error at a start [m/s]");
  p.start_body_rate =
      table.single("start_body_rate", 1, kAmount, "Largest rate at a start [rad/s]");
  p.start_tilt = kRadiansPerDegree * table.single("start_tilt_degrees", 15, {0, 180},
                                                  "Largest tilt at a start that is no flip");
  p.flip_share = table.single("flip_share", 0.15, kShare, "Share of starts that are flips");
  p.envelope.tilt = kRadiansPerDegree * table.single("flip_degrees", 180, {0, 180},
                                                     "Largest tilt of a flip, × agility squared");
  p.flip_body_rate = table.single("flip_body_rate", 2, kAmount,
                                  "Largest further rate of a flip, × agility squared [rad/s]");
  p.takeoff_share = table.single("takeoff_share", 0.1, kShare,
                                 "Share of starts on the ground, with stopped rotors");
  if (p.flip_share + p.takeoff_share > 1.000001F) {
    throw KeyError({"env.flip_share", "env.takeoff_share"},
                   "env.flip_share and env.takeoff_share add up to more than 1");
  }
}

void read_vehicles(ParameterTable& table, Rules& p) {
  p.mass_scale = table.interval("mass_scale", {0.8, 1.3}, kScaleBounds,
                                "Factor on the mass: drawn per episode from [low, high], or fixed");
  p.inertia_scale = table.interval("inertia_scale", {0.75, 1.35}, kScaleBounds,
                                   "Factor on the inertia, drawn likewise");
  p.thrust_scale = table.interval("thrust_scale", {0.88, 1.06}, kScaleBounds,
                                  "Factor on thrust, drawn likewise for each rotor");
  p.weak_motor = table.interval("weak_motor", {1, 1}, kShare,
                                "A further factor on one rotor's thrust, drawn likewise");
  p.lag_scale = table.interval("lag_scale", {0.6, 1.5}, kScaleBounds,
                               "Factor on the motor lag, drawn likewise");
  p.extra_lag =
      table.interval("extra_lag", {0, 0.01}, {0, 10}, "Added to the motor lag, drawn likewise [s]");
  p.delay_steps = flight::read_delay(table, {0, 4}, kMostDelaySteps);
  p.least_delay_share = table.single("least_delay_share", 0.25, kShare,
                                     "Share of episodes that take the least delay instead");
}

void read_air_and_sensors(ParameterTable& table, Rules& p) {
  p.side_drag =
      table.interval("side_drag", {0, 0.6}, {0, 10},
                     "Deceleration per airspeed across the body's z, drawn likewise [1/s]");
  p.vertical_drag = table.interval("vertical_drag", {0, 1}, {0, 10}, "The same along z [1/s]");
  p.drag_height = table.interval(
      "drag_height", {-0.1, 0.3}, {-10, 10},
      "Where drag acts above the centre of mass, drawn likewise [lengths of an arm]");
  p.wind = table.interval("wind", {0, 4}, {0, kMostWind}, "Level wind, drawn likewise [m/s]");
  p.gust_share = table.single("gust_share", 0.25, {0, 10},
                              "Largest standard deviation of gusts per axis, beside the wind");
  p.gust_seconds = table.single("gust_seconds", 1, {1e-3, 1000}, "Correlation time of gusts [s]");
  p.noise_scale =
      table.interval("noise_scale", {0, 1}, kAmount, "Factor on all sensor noise, drawn likewise");
  p.position_noise = table.single("position_noise", 0.003, kAmount, "Sensor noise, as sigma [m]");
  p.velocity_noise = table.single("velocity_noise", 0.03, kAmount, "Sensor noise, as sigma [m/s]");
  p.body_rate_noise =
      table.single("body_rate_noise", 0.06, kAmount, "Sensor noise, as sigma [rad/s]");
  p.attitude_noise = table.single("attitude_noise", 0.006, kShare, "Sensor noise, as sigma [rad]");
}

void read_reward(ParameterTable& table, Rules& p) {
  p.reward = {
      .alive = table.single("reward_alive", 5, kAmount, "A step's reward is this less the costs"),
      .near = table.single("cost_near", 3, kAmount,
                           "Cost per m of position error, which fades beyond near_range"),
      .near_range = table.single("near_range", 0.1, {1e-4, 1000}, "Where cost_near has halved [m]"),
      .position = table.single("cost_position", 0.4, kAmount, "Cost per m of position error"),
      .velocity = table.single("cost_velocity", 0.18, kAmount,
                               "Cost per m/s beside the reference's velocity and the approach"),
      .approach_speed = table.single("approach_speed", 2, kAmount,
                                     "The wanted approach from 1 m and further [m/s]"),
      .body_rate = table.single("cost_body_rate", 0.035, kAmount, "Cost per rad/s of rate error"),
      .yaw =
          table.single("cost_yaw", 0.16, kAmount, "Cost of the sine of half the heading's error"),
      .tilt = table.single("cost_tilt", 3, kAmount,
                           "Cost of the cosine of half the tilt falling below a free tilt's"),
      .free_tilt = kRadiansPerDegree *
                   table.single("free_tilt_degrees", 40, {0, 180}, "The tilt that costs nothing"),
      .action_change = table.single("cost_action_change", 4, kAmount,
                                    "Cost of the mean squared change of action"),
  };
}

void check_rotors(const Rules& p) {
  if (p.host == Host::kPx4 && !corner_rotors(p.airframe.rotors)) {
    throw KeyError({"env.airframe.rotors"},
                   "PX4's module flies four rotors, one in each corner, and env.airframe has "
                   "others; the task multirotor flies them, with a controller in C");
  }
  if (p.rotors() < 4 || p.rotors() > kMostRotors) {
    throw KeyError({"env.airframe.rotors"},
                   fmt::format("multirotor flies 4 to {} rotors, and env.airframe has {}",
                               kMostRotors, p.rotors()));
  }
}

void scale_commands(Bounds range, const Airframe& assumed, Rules& p) {
  for (int r = 0; r < p.rotors(); ++r) {
    const float hover = assumed.rotors[r].hover_speed;
    const auto low = static_cast<float>(range.low * hover);
    const auto high = static_cast<float>(std::min(range.high * hover, 1.0));
    const float middle = (high + low) / 2;
    const float reach = (high - low) / 2;
    p.commands[r] = {middle, reach, std::min((hover - middle) / reach, 1.0F)};
  }
}

/// A vehicle is asked for all of the envelope if it has half its loaded weight to spare, and
/// rotors that follow within 0.1 s. The ranges have no say, so that pinning one asks the same.
double agility_of(const Rules& p) {
  constexpr double kLoaded = 1.3;
  constexpr double kAmpleSpare = 0.5;
  constexpr double kQuickLag = 0.1;
  const auto [c0, c1, c2] = p.airframe.thrust_curve;
  double thrust = 0;
  for (int r = 0; r < p.rotors(); ++r) {
    const double speed = p.commands[r].middle + p.commands[r].reach;
    thrust += (c2 * speed + c1) * speed + c0;
  }
  const double spare = thrust / (p.airframe.mass * p.gravity * kLoaded) - 1;
  const double lag = std::max(p.airframe.lag_up, p.airframe.lag_down);
  return std::clamp(spare / kAmpleSpare, 0.1, 1.0) * std::min(kQuickLag / lag, 1.0);
}

}  // namespace

Rules read_rules(ParameterTable& table, Host host, const Rules* trained) {
  Rules p;
  p.host = host;
  const Bounds command_range = read_host(table, p);
  read_episode(table, p);
  read_references(table, p);
  read_starts(table, p);
  read_vehicles(table, p);
  read_air_and_sensors(table, p);
  read_reward(table, p);
  const double agility = table.number(
      "agility", 0, kShare, "Factor on references and flips; 0 derives it from the thrust and lag");
  p.gravity = table.single("gravity", 9.81, {0.01, 1000}, "Gravity [m/s^2]");
  p.airframe = read_airframe(table, host == Host::kPx4 ? "x500" : "crazyflie", p.gravity);
  check_rotors(p);
  for (const Rotor& rotor : p.airframe.rotors) {
    p.arm += std::hypot(rotor.position[0], rotor.position[1]) / static_cast<float>(p.rotors());
  }
  const Rules& assumed = trained != nullptr && trained->rotors() == p.rotors() ? *trained : p;
  scale_commands(command_range, assumed.airframe, p);
  p.agility = static_cast<float>(agility > 0 ? agility : agility_of(assumed));
  p.envelope = {p.agility * p.envelope.acceleration, p.agility * p.envelope.speed,
                p.agility * p.envelope.yaw_rate,
                std::max(p.agility * p.agility * p.envelope.tilt, p.start_tilt)};
  p.flip_body_rate *= p.agility * p.agility;
  return p;
}

}  // namespace alula::multirotor
