#include "flight/multirotor/controller.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <string>
#include <vector>

#include "deploy/text.h"
#include "flight/controller.h"

namespace alula {
namespace {

/// Of the hover speed. The rotors keep turning, and lift about a tenth of the weight.
constexpr float kIdleShare = 0.3F;

/// The most position error, in metres, that an axis without a position gathers. It must exceed the
/// offset that a policy needs to stand against wind; what it gathers during a step in velocity, the
/// vehicle makes up by overshooting.
constexpr float kLongestDrift = 0.1F;

void add_commands(const multirotor::Rules& rules, Controller& controller) {
  std::vector<float> middles, reaches, idle_speeds;
  for (int i = 0; i < rules.rotors(); ++i) {
    middles.push_back(rules.commands[i].middle);
    reaches.push_back(rules.commands[i].reach);
    idle_speeds.push_back(kIdleShare * rules.airframe.rotors[i].hover_speed);
  }
  controller.values.insert({{"command_middles", float_lines(middles)},
                            {"command_reaches", float_lines(reaches)},
                            {"idle_speeds", float_lines(idle_speeds)},
                            {"idle_percent", fmt::format("{:.0f}", 100 * kIdleShare)}});
}

void add_envelope(const multirotor::Rules& rules, Controller& controller) {
  const multirotor::Envelope& envelope = rules.envelope;
  add_limit(controller, "position_limit", rules.position_error_clip);
  add_limit(controller, "drift_limit", std::min(kLongestDrift, rules.position_error_clip));
  add_limit(controller, "velocity_limit", rules.velocity_error_clip);
  add_limit(controller, "speed_limit", envelope.speed);
  add_limit(controller, "acceleration_limit", envelope.acceleration);
  add_limit(controller, "yaw_rate_limit", envelope.yaw_rate);
  add_limit(controller, "body_rate_limit", rules.max_body_rate);
  const float tilt = std::min(envelope.tilt, std::numbers::pi_v<float>);
  controller.values.insert(
      // Less a margin for rounding, or upside down would lie beyond 180°.
      {{"tilt_limit_cos", float_literal(std::cos(tilt) - 1e-5F)},
       {"tilt_limit_text", fmt::format("{:.0f}", tilt * 180 / std::numbers::pi)}});
}

void add_seen(Controller& controller) {
  namespace seen = multirotor::seen;
  controller.values.insert({{"position_error", std::to_string(seen::kPositionError)},
                            {"velocity_error", std::to_string(seen::kVelocityError)},
                            {"acceleration", std::to_string(seen::kReferenceAcceleration)},
                            {"velocity", std::to_string(seen::kReferenceVelocity)},
                            {"up", std::to_string(seen::kUp)},
                            {"heading", std::to_string(seen::kHeading)},
                            {"body_rate", std::to_string(seen::kBodyRate)},
                            {"yaw_rate", std::to_string(seen::kYawRate)}});
}

}  // namespace

Controller multirotor_controller(const multirotor::Rules& rules) {
  std::vector<float> hover_actions;
  for (int i = 0; i < rules.rotors(); ++i) hover_actions.push_back(rules.commands[i].hover_action);
  Controller controller =
      flight_controller("multirotor", rules.airframe, hover_actions, rules.action_history);
  controller.flash_bytes = 4096;
  controller.ram_bytes = 256;
  add_commands(rules, controller);
  add_envelope(rules, controller);
  add_seen(controller);
  return controller;
}

}  // namespace alula
