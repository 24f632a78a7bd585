// The exported conversions between a rotor's speed, normalised thrust and PX4's commands.

#include <gtest/gtest.h>

#include <cmath>

#include "flight/compiled_controller.h"

namespace alula {
namespace {

CompiledController with_curve(const std::vector<double>& curve,
                              const std::string& task = "multirotor",
                              const std::string& flags = "-O1") {
  const Policy policy(untrained_policy(task, {{"airframe.thrust_curve", curve}}));
  return CompiledController(policy, flags);
}

TEST(ThrustConversion, FollowsTheAirframesCurveBothWays) {
  const CompiledController code = with_curve({0.02, 0.06, 0.12}, "quadrotor");
  EXPECT_NEAR(code.convert("thrust_from_speed", 0.0F), 0.1, 1e-6);
  EXPECT_NEAR(code.convert("thrust_from_speed", 0.5F), 0.4, 1e-6);  // 0.08 N of 0.2 N
  EXPECT_NEAR(code.convert("speed_from_thrust", 0.4F), 0.5, 1e-6);
  EXPECT_EQ(code.convert("speed_from_thrust", 0.05F), 0);
  for (int percent = 0; percent <= 100; ++percent) {
    const float speed = static_cast<float>(percent) / 100;
    const float thrust = code.convert("thrust_from_speed", speed);
    EXPECT_NEAR(code.convert("speed_from_thrust", thrust), speed, 1e-6);
  }
}

TEST(ThrustConversion, TakesTheRisingSideOfACurveWithADip) {
  const CompiledController code = with_curve({0.02, -0.06, 0.24});  // 0.02 N again at speed 0.25
  EXPECT_NEAR(code.convert("speed_from_thrust", 0.1F + 1e-6F), 0.25, 1e-5);
  EXPECT_NEAR(code.convert("speed_from_thrust", 0.25F), 0.5, 1e-6);
  EXPECT_EQ(code.convert("speed_from_thrust", 0.09F), 0);
}

TEST(ThrustConversion, UndoesPx4sThrustModel) {
  const CompiledController code = with_curve({0, 0, 0.15});
  for (const float f : {0.01F, 0.3F, 1.0F}) {
    for (const float command : {0.0F, 0.01F, 0.4F, 0.99F, 1.0F}) {
      const double b = 1.0 - f;
      const auto speed = static_cast<float>((std::sqrt(b * b + 4.0 * f * command) - b) / (2 * f));
      EXPECT_NEAR(code.convert("speed_from_px4_command", command, f), speed, 1e-6);
      EXPECT_NEAR(code.convert("px4_command_from_speed", speed, f), command, 1e-6);
    }
  }
  for (const float ignored : {0.0F, -0.5F, 1.5F, kNan}) {
    EXPECT_NEAR(code.convert("speed_from_px4_command", 0.3F, ignored), 0.3, 1e-6);
    EXPECT_NEAR(code.convert("px4_command_from_speed", 0.3F, ignored), 0.3, 1e-6);
  }
}

TEST(ThrustConversion, StaysWithinItsRangeEvenWithFastMath) {
  const CompiledController code = with_curve({-0.01, 0, 0.16}, "multirotor", "-O2 -ffast-math");
  for (const float x : {kNan, -kInfinity, -1.0F, 0.0F, 1.0F, 2.0F, kInfinity}) {
    const float end = x >= 1 ? 1 : 0;
    EXPECT_NEAR(code.convert("thrust_from_speed", x), end, 1e-6) << x;
    EXPECT_EQ(code.convert("speed_from_thrust", x), end) << x;
    EXPECT_EQ(code.convert("px4_command_from_speed", x, 0.5F), end) << x;
    EXPECT_EQ(code.convert("speed_from_px4_command", x, 0.5F), end) << x;
  }
}

}  // namespace
}  // namespace alula
