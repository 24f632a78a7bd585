// The exported Crazyflie app, in a mock of the firmware and in the loop with the simulator.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <utility>

#include "flight/crazyflie_rotors.h"
#include "flight/mock_crazyflie.h"

// Packets leave out what is zero.
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

namespace alula {
namespace {

using testing::AllOf;
using testing::Each;
using testing::HasSubstr;

/// The log's alula.driver, as docs/crazyflie.md numbers it.
enum Driver {
  kStopped,
  kOnGround,
  kPolicy,
  kPidForMode,
  kPidByParameter,
  kPidForSelfTest,
  kPidAfterError
};

constexpr Packet kStop{};

Packet hold(float x, float y, float z, float yaw = 0) {
  return {.kind = kHighLevelPacket, .position = {x, y, z}, .yaw = yaw};
}

const BuiltApp& trained_app() {
  static const BuiltApp app(trained_multirotor());
  return app;
}

/// The trained policy, as if its airframe had listed the rotors in that order.
Policy shuffled_policy() {
  PolicyData data = trained_multirotor().data();
  data.env = overlay(data.env, rotors_in_order(kShuffled));
  const auto shuffle = [](std::vector<float>& values, std::size_t first, std::size_t width) {
    const std::vector<float> before = values;
    for (std::size_t i = 0; i < 4 * width; ++i) {
      values.at(first + i) = before.at(first + kShuffled[i / width] * width + i % width);
    }
  };
  Tensor& output = data.weights.at("output.weight");
  shuffle(output.values, 0, output.cols);
  shuffle(data.weights.at("output.bias").values, 0, 1);
  Tensor& input = data.weights.at("gru.0.weight_ih");
  for (const std::size_t past_action : {22, 26}) {
    for (std::size_t row = 0; row < input.values.size(); row += input.cols) {
      shuffle(input.values, row + past_action, 1);
    }
    if (data.observation_mean.empty()) continue;
    shuffle(data.observation_mean, past_action, 1);
    shuffle(data.observation_scale, past_action, 1);
  }
  return Policy(data);
}

/// Hovering at 1 m. It ends between two steps of the policy, on a tick that the PID would skip.
struct Hovering : MockCrazyflie {
  explicit Hovering(float yaw = 0, const BuiltApp& app = trained_app(),
                    const Parameters& changes = {})
      : MockCrazyflie(app, changes) {
    start_app();
    face(yaw);
    change_height(1, 2);
    fly(1.502F, hold(0, 0, 1, yaw));
    forget_extremes();
  }

  /// Since `forget_extremes`.
  void expect_steady_flight() const {
    EXPECT_GT(least_duty, 0.15F);
    EXPECT_GT(lowest, 0.85F);
    EXPECT_LT(highest, 1.15F);
  }
};

TEST(CrazyflieApp, ConvertsUnitsFramesAndMotorOrderAndStepsAtTheTrainedRate) {
  Parameters env = rotors_in_order(kShuffled);
  env["control_rate_hz"] = 250.0;
  const Policy policy(untrained_policy("multirotor", env));
  const BuiltApp app(policy);
  for (const PacketKind kind :
       {kHighLevelPacket, kFullStatePacket, kWorldVelocityPacket, kHoverPacket}) {
    MockCrazyflie vehicle(app);
    vehicle.start_app();
    Bench& bench = vehicle.bench;
    static const CompiledController compiled(policy);
    CompiledController plain = compiled;

    // Rolled by 0.3 rad, with the nose along y.
    const float c = std::cos(0.15F) * std::sqrt(0.5F), s = std::sin(0.15F) * std::sqrt(0.5F);
    Estimate estimate = {{0.1F, 0.2F, 0.8F}, {0.3F, -0.2F, 0.1F}, {c, s, s, c}, {1, -2, 0.5F}};
    bench.packet = {kind, {0.2F, 0.1F, 1}, {0.5F, 0.25F, 0.1F}, {1, 2, -1}, 2.5F, -0.7F};
    Setpoint setpoint = {{0.2F, 0.1F, 1}, {0.5F, 0.25F, 0.1F}, {1, 2, -1}};
    if (kind == kWorldVelocityPacket) setpoint.position = {kNan, kNan, kNan};
    if (kind == kHoverPacket) setpoint = {{kNan, kNan, 1}, {-0.25F, 0.5F, 0.1F}, {1, 2, -1}};
    plain.set_heading(std::isnan(setpoint.position[0]) ? kNan : 2.5F, -0.7F);

    for (std::uint32_t tick = 1; tick < 40; ++tick) {
      estimate.body_rate[0] -= 0.1F;
      std::ranges::copy(estimate.position, bench.position);
      std::ranges::copy(estimate.velocity, bench.velocity);
      std::ranges::copy(estimate.attitude, bench.quaternion);
      std::ranges::copy(estimate.body_rate, bench.body_rate);
      vehicle.tick();
      if (tick == 1 || tick % 4 == 0) plain.update(estimate, setpoint, 1000 * tick);
      for (int rotor = 0; rotor < 4; ++rotor) {
        ASSERT_NEAR(bench.duties[kShuffled[rotor]], plain.motors[rotor], 1e-4)
            << kind << ' ' << tick;
      }
    }
  }
}

TEST(CrazyflieApp, TakesOffAndLandsAsTheHighLevelCommanderAsks) {
  MockCrazyflie vehicle(trained_app());
  vehicle.start_app();
  EXPECT_EQ(vehicle.logged("ready"), 1);
  for (int flight = 0; flight < 2; ++flight) {
    vehicle.forget_extremes();
    vehicle.fly(0.5F, kStop);
    EXPECT_EQ(vehicle.most_duty, 0);
    EXPECT_EQ(vehicle.logged("driver"), kStopped);
    vehicle.change_height(1, 2);
    vehicle.fly(1, hold(0, 0, 1));
    EXPECT_EQ(vehicle.logged("driver"), kPolicy);
    EXPECT_EQ(vehicle.logged("stepUs"), 250);  // what the mock's clock adds at each look
    EXPECT_LT(vehicle.distance_to(0, 0, 1), 0.15F);
    vehicle.change_height(0, 3);
  }
  vehicle.fly(0.5F, kStop);
  vehicle.fly(0.1F, hold(0, 0, 0));
  EXPECT_EQ(vehicle.logged("driver"), kOnGround);
  EXPECT_EQ(vehicle.bench.position[2], 0);
  EXPECT_LT(vehicle.hardest_landing, 1.2F);
}

void expect_to_circle(MockCrazyflie& vehicle, PacketKind kind) {
  vehicle.follow(8, [&](float t) {
    const float cos = std::cos(t), sin = std::sin(t);
    return Packet{kind, {sin, 1 - cos, 1}, {cos, sin, 0}, {-sin, cos, 0}, t, 1};
  });
  EXPECT_LT(vehicle.distance_to(std::sin(8.0F), 1 - std::cos(8.0F), 1), 0.15F);
  EXPECT_LT(vehicle.degrees_off(8), 15);
  EXPECT_EQ(vehicle.logged("driver"), kPolicy);
}

TEST(CrazyflieApp, CirclesWithItsNoseAlongThePath) {
  for (const PacketKind kind : {kHighLevelPacket, kFullStatePacket}) {
    Hovering vehicle;
    expect_to_circle(vehicle, kind);
  }
}

TEST(CrazyflieApp, FliesAPolicyWhoseAirframeListsTheRotorsInAnotherOrder) {
  const BuiltApp app(shuffled_policy());
  Hovering vehicle(0, app);
  expect_to_circle(vehicle, kHighLevelPacket);
}

TEST(CrazyflieApp, FollowsVelocitiesInTheWorldAndAlongItsHeading) {
  Hovering vehicle(90 * kDegree);
  vehicle.fly(4, {.kind = kWorldVelocityPacket, .velocity = {0.5F, 0, 0.25F}});
  EXPECT_LT(vehicle.distance_to(2, 0, 2), 0.3F);
  vehicle.fly(4, {.kind = kHoverPacket, .position = {0, 0, 2}, .velocity = {0.4F, 0.3F, 0}});
  EXPECT_LT(vehicle.distance_to(2 - 1.2F, 1.6F, 2), 0.6F);
  EXPECT_LT(vehicle.degrees_off(90 * kDegree), 15);
  vehicle.fly(2, {.kind = kHoverPacket, .position = {0, 0, 2}, .yaw_rate = 60 * kDegree});
  vehicle.fly(2, {.kind = kHoverPacket, .position = {0, 0, 2}});
  EXPECT_LT(vehicle.degrees_off(210 * kDegree), 20);
}

TEST(CrazyflieApp, LogsWhatLiesOutsideTraining) {
  Hovering vehicle;
  EXPECT_EQ(vehicle.logged("status"), 0);
  vehicle.fly(0.02F, hold(5, 0, 1));
  EXPECT_TRUE(vehicle.logged("status") & kStatusPositionError);
}

TEST(CrazyflieApp, FliesOnAtOnceAfterAShortStop) {
  Hovering vehicle;
  vehicle.fly(0.01F, kStop);
  vehicle.fly(0.001F, hold(0, 0, 0.9F));
  EXPECT_EQ(vehicle.logged("driver"), kPolicy);
}

TEST(CrazyflieApp, CatchesTheFallAfterALongStop) {
  Hovering vehicle;
  vehicle.change_height(5, 3);
  vehicle.fly(0.4F, kStop);
  vehicle.fly(3, {.kind = kWorldVelocityPacket});
  EXPECT_GT(vehicle.bench.position[2], 1);
}

TEST(CrazyflieApp, StopsWhileTheEstimateIsNotFinite) {
  for (const bool is_enabled : {true, false}) {
    Hovering vehicle;
    Bench& bench = vehicle.bench;
    vehicle.enable(is_enabled);
    for (float* value : {bench.position, bench.velocity + 2, bench.quaternion, bench.body_rate}) {
      const float true_value = std::exchange(*value, kNan);
      for (int ms = 0; ms < 10; ++ms) {
        vehicle.tick();
        ASSERT_THAT(bench.duties, Each(0));
      }
      *value = true_value;
      vehicle.fly(1, hold(0, 0, 1));
    }
    EXPECT_EQ(vehicle.logged("error"), 1);
    EXPECT_EQ(vehicle.logged("driver"), is_enabled ? kPolicy : kPidByParameter);
    vehicle.expect_steady_flight();

    bench.position[0] = kNan;
    bench.packet = {.kind = kThrustPacket, .thrust = 0.5F};
    vehicle.tick();
    EXPECT_THAT(bench.duties, Each(testing::Gt(0.3F))) << "flying by hand needs no position";
  }
}

TEST(CrazyflieApp, StandsStillForASetpointOfNan) {
  Hovering vehicle;
  vehicle.fly(2, {kHighLevelPacket, {kNan, kNan, kNan}, {kNan, kNan, kNan}, {}, kNan, kNan});
  EXPECT_EQ(vehicle.logged("driver"), kPolicy);
  EXPECT_LT(vehicle.distance_to(0, 0, 1), 0.2F);
}

TEST(CrazyflieApp, CutsTheMotorsAtOnceAndFliesOnAfterwards) {
  for (const std::string cause : {"stop", "disarmed", "tumbled"}) {
    for (const bool is_enabled : {true, false}) {
      SCOPED_TRACE(cause);
      Hovering vehicle;
      vehicle.enable(is_enabled);
      vehicle.fly(0.1F, hold(0, 0, 1));
      vehicle.forget_extremes();
      vehicle.bench.is_disarmed = cause == "disarmed";
      vehicle.bench.is_tumbled = cause == "tumbled";
      vehicle.fly(0.05F, cause == "stop" ? kStop : hold(0, 0, 1));
      EXPECT_EQ(vehicle.most_duty, 0);
      EXPECT_EQ(vehicle.logged("driver"), kStopped);

      vehicle.bench.is_disarmed = vehicle.bench.is_tumbled = false;
      vehicle.fly(3, {.kind = kWorldVelocityPacket});
      EXPECT_GT(vehicle.lowest, 0.3F);
    }
  }
}

TEST(CrazyflieApp, GathersNothingWhileItWaitsOnTheGround) {
  const auto height_after_waiting = [](float seconds) {
    MockCrazyflie vehicle(trained_app());
    vehicle.start_app();
    vehicle.bench.is_disarmed = true;
    vehicle.fly(seconds, hold(0, 0, 1));
    vehicle.bench.is_disarmed = false;
    for (const Packet& packet :
         {hold(1, 0, 0, 2), Packet{.kind = kHeightPacket},
          Packet{.kind = kWorldVelocityPacket, .velocity = {1, 0, 0}, .yaw_rate = 1}}) {
      vehicle.fly(seconds, packet);
      EXPECT_EQ(vehicle.logged("driver"), kOnGround);
    }
    EXPECT_EQ(vehicle.most_duty, 0);
    vehicle.fly(1, {.kind = kWorldVelocityPacket, .velocity = {0, 0, 0.5F}});
    return vehicle.bench.position[2];
  };
  const float height = height_after_waiting(0.01F);
  EXPECT_GT(height, 0.2F);
  EXPECT_EQ(height_after_waiting(1), height);
}

TEST(CrazyflieApp, StopsOnTheGroundWithoutBeingToldAndTakesOffAgain) {
  const Packet sink = {.kind = kWorldVelocityPacket, .velocity = {0, 0, -0.4F}};
  for (const Packet& down : {sink, hold(0, 0, -0.3F)}) {
    Hovering vehicle;
    vehicle.change_height(0.2F, 2);
    vehicle.fly(3, down);
    EXPECT_EQ(vehicle.logged("driver"), kOnGround);
    EXPECT_THAT(vehicle.bench.duties, Each(0));
    vehicle.change_height(1, 2);
    EXPECT_NEAR(vehicle.bench.position[2], 1, 0.15F);
  }
}

TEST(CrazyflieApp, DoesNotTakeALightVehiclesDescentForALanding) {
  Hovering vehicle(0, trained_app(), {{"mass_scale", 0.8}, {"thrust_scale", 1.06}});
  vehicle.fly(3, hold(0, 0, 4));
  vehicle.fly(2, {.kind = kWorldVelocityPacket, .velocity = {0, 0, -0.05F}});
  vehicle.fly(4, hold(0, 0, 1));
  EXPECT_GT(vehicle.least_duty, 0.15F);
}

TEST(CrazyflieApp, DoesNotTakeBrakingForALanding) {
  Hovering vehicle;
  vehicle.bench.velocity[2] = 2;
  for (int ms = 0; ms < 500; ++ms) vehicle.tick();
  EXPECT_THAT(vehicle.bench.duties, Each(AllOf(testing::Gt(0.15F), testing::Lt(0.45F))));
}

TEST(CrazyflieApp, TakesOffForAHeightAlone) {
  MockCrazyflie vehicle(trained_app());
  vehicle.start_app();
  vehicle.fly(3, {.kind = kHoverPacket, .position = {0, 0, 0.4F}});
  EXPECT_NEAR(vehicle.bench.position[2], 0.4F, 0.15F);
}

TEST(CrazyflieApp, StartsThePolicyAfreshAfterTheShortestHandOver) {
  const auto duties_after_wanting = [](float height) {
    MockCrazyflie vehicle(trained_app());
    vehicle.start_app();
    vehicle.bench.packet = hold(0, 0, height);
    for (int ms = 0; ms < 100; ++ms) vehicle.tick();
    vehicle.bench.packet = hold(0, 0, 0);
    for (const bool is_enabled : {false, true}) {
      vehicle.enable(is_enabled);
      vehicle.tick();
    }
    EXPECT_EQ(vehicle.logged("driver"), kPolicy);
    return std::to_array(vehicle.bench.duties);
  };
  EXPECT_EQ(duties_after_wanting(0.1F), duties_after_wanting(1));
}

TEST(CrazyflieApp, HandsOverBothWaysByItsParameter) {
  Hovering vehicle(2);
  for (const bool is_enabled : {false, true, false}) {
    vehicle.enable(is_enabled);
    vehicle.fly(2, {.kind = kHoverPacket, .position = {0, 0, 1}});
    EXPECT_EQ(vehicle.logged("driver"), is_enabled ? kPolicy : kPidByParameter);
    EXPECT_LT(vehicle.degrees_off(2), 25);
  }
  vehicle.fly(2, {.kind = kHoverPacket, .position = {0, 0, 1}, .yaw_rate = -0.5F});
  EXPECT_LT(vehicle.degrees_off(1), 25);
  vehicle.expect_steady_flight();
}

TEST(CrazyflieApp, StartsThePidAfreshAndAtTheAirframesHoverDuty) {
  Hovering vehicle;
  vehicle.enable(false);
  vehicle.bench.packet = hold(0, 0, 3, 2);
  for (int ms = 0; ms < 1000; ++ms) vehicle.tick();  // winds up, and keeps that heading
  vehicle.enable(true);
  vehicle.tick();

  vehicle.enable(false);
  vehicle.bench = {.packet = {.kind = kWorldVelocityPacket}, .quaternion = {1, 0, 0, 0}};
  for (int ms = 0; ms < 20; ++ms) {
    vehicle.tick();
    // 4 · 0.149 N · duty² = 27 g · 9.81 m/s²
    ASSERT_THAT(vehicle.bench.duties, Each(testing::FloatNear(0.6666F, 1e-3F))) << ms;
  }
}

TEST(CrazyflieApp, LeavesAttitudeAndThrustToThePid) {
  Hovering vehicle(2);
  vehicle.fly(1, {.kind = kHeightPacket, .position = {0, 0, 1}});
  EXPECT_EQ(vehicle.logged("driver"), kPidForMode);
  vehicle.fly(0.3F, {.kind = kThrustPacket, .thrust = 0.67F});
  EXPECT_THAT(vehicle.bench.duties, Each(testing::FloatNear(0.67F, 0.01F)));
  vehicle.fly(3, hold(0, 0, 1, 2));
  EXPECT_EQ(vehicle.logged("driver"), kPolicy);
  EXPECT_LT(vehicle.distance_to(0, 0, 1), 0.15F);
  vehicle.expect_steady_flight();
}

TEST(CrazyflieApp, TakesOverWhenItIsSelectedInFlight) {
  Hovering vehicle;
  vehicle.bench.is_flying = true;
  vehicle.select_controller();
  vehicle.fly(1, hold(0, 0, 1));
  EXPECT_EQ(vehicle.logged("driver"), kPolicy);
  vehicle.expect_steady_flight();
}

TEST(CrazyflieApp, StaysWithThePidAfterAnErrorUntilEnabledAgainOrStopped) {
  Hovering vehicle;
  const auto cause_error = [&] {
    Packet absurd = hold(0, 0, 1);
    absurd.acceleration[0] = 1e30F;
    vehicle.fly(0.02F, absurd);
    vehicle.fly(2, hold(0, 0, 1));
    EXPECT_EQ(vehicle.logged("driver"), kPidAfterError);
    EXPECT_EQ(vehicle.logged("error"), 2);
  };
  cause_error();
  for (const bool is_enabled : {false, true}) {
    vehicle.enable(is_enabled);
    vehicle.fly(0.1F, hold(0, 0, 1));
  }
  EXPECT_EQ(vehicle.logged("driver"), kPolicy);
  cause_error();
  vehicle.expect_steady_flight();
  vehicle.change_height(0, 3);
  vehicle.fly(0.5F, kStop);
  vehicle.change_height(1, 2);
  EXPECT_EQ(vehicle.logged("driver"), kPolicy);
}

void expect_the_pid_to_fly(MockCrazyflie& vehicle) {
  vehicle.change_height(1, 2);
  vehicle.fly(3, hold(0, 0, 1));
  EXPECT_EQ(vehicle.logged("driver"), kPidForSelfTest);
  EXPECT_EQ(vehicle.logged("ready"), 0);
  EXPECT_LT(vehicle.distance_to(0, 0, 1), 0.15F);
  vehicle.fly(0.001F, kStop);
  EXPECT_THAT(vehicle.bench.duties, Each(0));
}

TEST(CrazyflieApp, FliesWithThePidIfAWeightIsDamaged) {
  const BuiltApp app(trained_multirotor(), [](std::string& source) {
    source.erase(source.find(" -", source.find("GRU, ")) + 1, 1);
  });
  MockCrazyflie vehicle(app);
  vehicle.start_app();
  EXPECT_THAT(vehicle.bench.console, HasSubstr("failed its self-test"));
  EXPECT_EQ(vehicle.logged("error"), 3);
  expect_the_pid_to_fly(vehicle);
}

TEST(CrazyflieApp, FliesWithThePidUnlessTheFirmwareIsSeenToPassOnDuty) {
  for (const auto flaw : {&Bench::ignores_force_mode, &Bench::compensates_battery}) {
    MockCrazyflie vehicle(trained_app());
    vehicle.bench.*flaw = true;
    vehicle.start_app();
    EXPECT_THAT(vehicle.bench.console, HasSubstr("does not pass controlModeForce on as duty"));
    expect_the_pid_to_fly(vehicle);
  }
}

}  // namespace
}  // namespace alula
