// The multirotor's compiled controller, in the loop with the simulator.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <functional>

#include "flight/compiled_controller.h"
#include "flight/multirotor/parameters.h"
#include "flight/trained_multirotor.h"
#include "flight/vehicles.h"
#include "tasks/registry.h"
#include "tasks/rig.h"

namespace alula {
namespace {

/// What is asked of the vehicle, with z up.
struct Order {
  Setpoint setpoint{};
  float yaw = 0;
  float yaw_rate = 0;
};

/// Calls the controller in its frame.
void update(CompiledController& controller, int frame, const QuadrotorState& state, Order order,
            std::uint32_t time_us) {
  Estimate estimate{state.position, state.velocity, state.quaternion, state.body_rate};
  if (frame == kFramePx4) turn_to_px4(estimate, order.setpoint);
  const float sign = frame == kFramePx4 ? -1 : 1;
  ASSERT_EQ(controller.set_heading(sign * order.yaw, sign * order.yaw_rate), 0);
  ASSERT_EQ(controller.update(estimate, order.setpoint, kJustBeforeWrap + time_us), 0);
}

/// Flies short episodes with the policy itself, and expects the controller's motor i to command the
/// speed that the simulator gives to rotor `rotors[i]`. The clock jitters by 15% of a period.
void expect_the_simulators_speeds(Parameters parameters, int frame,
                                  const std::vector<int>& rotors) {
  // Rotors that follow at once, and limits that starts and references often exceed.
  parameters.insert({{"airframe.lag_up", 1e-4},
                     {"airframe.lag_down", 1e-4},
                     {"extra_lag", 0.0},
                     {"delay_steps", 0.0},
                     {"noise_scale", 0.0},
                     {"episode_seconds", 0.1},
                     {"velocity_error_clip", 1.5},
                     {"flip_share", 0.5},
                     {"max_body_rate", 1000.0}});
  const Policy policy(untrained_policy("multirotor", parameters));
  CompiledController controller(policy);
  Rig rig("multirotor", 1, parameters, 3);
  const Vehicles vehicles(*rig.env);
  PolicyState memory(policy);
  std::vector<float> action(rotors.size());
  Random jitter;
  unsigned statuses = 0;
  const double period_us = 1e6 / rig.env->spec().control_rate_hz;
  for (int step = 0; step < 400; ++step) {
    if (step == 0 || rig.out.has_ended(0)) {
      memory.reset();
      controller.reset(frame);
    }
    const QuadrotorState state = vehicles[0];
    update(controller, frame, state,
           {{state.reference_position, state.reference_velocity, state.reference_acceleration},
            rig.at("reference_yaw", 0),
            rig.at("reference_yaw_rate", 0)},
           static_cast<std::uint32_t>(period_us * (1.0 + step + jitter.uniform(-0.15F, 0.15F))));
    statuses |= controller.status();
    policy.act(rig.out.observation, action, memory);
    rig.step(action);
    for (std::size_t i = 0; i < rotors.size() && !rig.out.has_ended(0); ++i) {
      ASSERT_NEAR(controller.motors[i], rig.at("rotor_speeds", 0, rotors[i]), 1e-5) << step;
    }
  }
  // Nothing else that the simulator asks lies outside training.
  EXPECT_EQ(statuses & ~kStatusSaturated, kStatusPositionError | kStatusVelocityError);
}

TEST(MultirotorController, ObservesAndCommandsAsTheSimulatorDoes) {
  expect_the_simulators_speeds({}, kFrameFlu, {0, 1, 2, 3});
}

TEST(MultirotorController, DoesSoInPx4sFrameWithRotorsThatHoverAtDifferentSpeeds) {
  Parameters parameters = ring_of_rotors(4, 0.7);
  parameters["airframe.rotors.0.position"] = std::vector{0.04, 0.03, 0.0};
  // Front left, back left, back right, front right.
  expect_the_simulators_speeds(parameters, kFramePx4, {3, 1, 0, 2});
}

TEST(MultirotorController, DoesSoForAnyRotorCountHistoryAndRate) {
  Parameters six = ring_of_rotors(6, 0.2);
  six.insert({{"action_history", 0.0}, {"control_rate_hz", 250.0}});
  expect_the_simulators_speeds(six, kFramePx4, {0, 1, 2, 3, 4, 5});
  Parameters eight = ring_of_rotors(8, 0.2);
  eight["action_history"] = 8.0;
  expect_the_simulators_speeds(eight, kFrameFlu, {0, 1, 2, 3, 4, 5, 6, 7});
}

const CompiledController& trained() {
  static const CompiledController compiled(trained_multirotor());
  return compiled;
}

/// The nominal Crazyflie, level at the origin. The simulator's own reference plays no part.
class TestFlight {
 public:
  TestFlight(int frame, const Parameters& changes)
      : rig("multirotor", 1, overlay(calm_multirotor(), changes)), frame_(frame) {
    controller.reset(frame);
    face(0);
  }

  void face(float yaw) {
    rig.at("quaternion", 0, 0) = std::cos(yaw / 2);
    rig.at("quaternion", 0, 3) = std::sin(yaw / 2);
  }

  /// `order_at` takes the seconds since this call.
  void follow(float seconds, const std::function<Order(float)>& order_at) {
    ParameterTable table({});
    const multirotor::CommandScale scale = multirotor::read_rules(table).commands[0];
    const auto step_us = static_cast<std::uint32_t>(1e6 / rig.env->spec().control_rate_hz);
    for (std::uint32_t us = 0; us < seconds * 1e6; us += step_us, time_us_ += step_us) {
      update(controller, frame_, state(), order_at(static_cast<float>(us) / 1e6F), time_us_);
      std::vector<float> action;
      for (const int motor : motor_order(frame_)) {
        action.push_back((controller.motors[motor] - scale.middle) / scale.reach);
      }
      rig.step(action);
      ASSERT_FALSE(rig.out.has_ended(0));
    }
  }

  void fly(float seconds, const Order& order) {
    follow(seconds, [&](float) { return order; });
  }

  QuadrotorState state() const { return vehicles_[0]; }

  float distance_to(const std::array<float, 3>& point) const {
    const auto [x, y, z] = state().position;
    return std::hypot(x - point[0], y - point[1], z - point[2]);
  }

  float degrees_off(float yaw) const {
    const std::array<float, 4> q = state().quaternion;
    return std::abs(std::remainder((2 * std::atan2(q[3], q[0]) - yaw) / kDegree, 360.0F));
  }

  CompiledController controller = trained();
  Rig rig;

 private:
  Vehicles vehicles_{*rig.env};
  int frame_;
  std::uint32_t time_us_ = 0;
};

class TrainedMultirotor : public testing::TestWithParam<int> {};

INSTANTIATE_TEST_SUITE_P(InEachFrame, TrainedMultirotor, testing::Values(kFrameFlu, kFramePx4));

TEST_P(TrainedMultirotor, CirclesWithItsNoseAlongThePathAtAnyCallingRate) {
  for (const double rate_hz : {100.0, 500.0}) {
    TestFlight flight(GetParam(), {{"control_rate_hz", rate_hz}});
    flight.follow(8, [](float t) {
      const float cos = std::cos(t), sin = std::sin(t);
      return Order{{{sin, 1 - cos, 0}, {cos, sin, 0}, {-sin, cos, 0}}, t, 1};
    });
    EXPECT_LT(flight.distance_to({std::sin(8.0F), 1 - std::cos(8.0F), 0}), 0.15F);
    EXPECT_LT(flight.degrees_off(8), 15);
  }
}

TEST_P(TrainedMultirotor, ReachesADistantSetpointAndSaysThatItIsDistant) {
  TestFlight flight(GetParam(), {});
  const Order distant = {{{-12, 9, 4}}, 3};
  flight.fly(1, distant);
  EXPECT_TRUE(flight.controller.status() & kStatusPositionError);
  flight.fly(19, distant);
  EXPECT_EQ(flight.controller.status(), 0);
  EXPECT_LT(flight.distance_to({-12, 9, 4}), 0.15F);
  EXPECT_LT(flight.degrees_off(3), 15);
}

TEST_P(TrainedMultirotor, FollowsAVelocityWithoutDriftInWind) {
  TestFlight flight(GetParam(), {{"wind", 3.0}, {"side_drag", 0.4}, {"mass_scale", 1.1}});
  const Order cruise = {{{kNan, kNan, kNan}, {1, -0.5F, kNan}, {kNan, kNan, kNan}}};
  flight.fly(5, cruise);
  const auto [x, y, z] = flight.state().position;
  flight.fly(20, cruise);
  EXPECT_LT(flight.distance_to({x + 20, y - 10, z}), 0.02F);
}

TEST_P(TrainedMultirotor, ComesBackToItsHeadingAndTurnsFromThere) {
  TestFlight flight(GetParam(), {});
  flight.face(2);
  flight.fly(2, {.yaw = kNan, .yaw_rate = kNan});
  flight.face(0.2F);  // knocked by more than a quarter turn
  flight.fly(4, {.yaw = kNan});
  EXPECT_LT(flight.degrees_off(2), 15);
  flight.fly(5, {.yaw = kNan, .yaw_rate = -1});
  flight.fly(2, {.yaw = kNan});
  EXPECT_LT(flight.degrees_off(-3), 15);
  EXPECT_LT(flight.distance_to({}), 0.15F);
}

TEST_P(TrainedMultirotor, StandsWhileIdleAndThenTakesOff) {
  TestFlight flight(GetParam(), {{"takeoff_share", 1.0}});
  const Order above = {{{0, 0, 1}}};
  flight.controller.set_idle(true);
  flight.fly(3, above);
  EXPECT_EQ(flight.distance_to({}), 0);
  flight.controller.set_idle(false);
  flight.fly(4, above);
  EXPECT_LT(flight.distance_to({0, 0, 1}), 0.15F);
}

}  // namespace
}  // namespace alula
