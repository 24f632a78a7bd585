// All but what the policy sees and commands is the multirotor's, and multirotor_test.cpp checks it.

#include <algorithm>
#include <cmath>

#include "flight/ring_airframe.h"
#include "tasks/rig.h"

namespace alula {
namespace {

constexpr int kSeen = 22;

// The module turns everything by minus the wanted yaw, and then clips each axis.
TEST(MultirotorPx4, SeesWhatTheModuleShowsIt) {
  constexpr int kCount = 100;
  Rig rig("multirotor-px4", kCount,
          {{"noise_scale", 0.0}, {"start_position", 2.0}, {"start_velocity", 3.0}});
  ASSERT_EQ(rig.env->spec().observation_size, kSeen);
  EXPECT_EQ(rig.env->spec().control_rate_hz, 100);
  std::vector<float> last(4, 0);
  for (const float level : {0.3F, -0.2F, 0.5F}) {
    for (int i = 0; i < kCount; ++i) {
      const double yaw = rig.at("reference_yaw", i);
      const auto turned = [&](const std::array<double, 3>& a) {
        return std::array{std::cos(yaw) * a[0] + std::sin(yaw) * a[1],
                          std::cos(yaw) * a[1] - std::sin(yaw) * a[0], a[2]};
      };
      std::vector<double> expected(kSeen);
      const auto put_error = [&](const std::string& name, int first, double limit) {
        std::array<double, 3> error{};
        for (int k = 0; k < 3; ++k)
          error[k] = rig.at(name, i, k) - rig.at("reference_" + name, i, k);
        for (int k = 0; k < 3; ++k)
          expected[first + k] = std::clamp(turned(error)[k], -limit, limit);
      };
      put_error("position", 0, 0.5);
      put_error("velocity", 12, 1);
      const double w = rig.at("quaternion", i, 0), x = rig.at("quaternion", i, 1);
      const double y = rig.at("quaternion", i, 2), z = rig.at("quaternion", i, 3);
      const std::array columns{
          turned({w * w + x * x - y * y - z * z, 2 * (x * y + w * z), 2 * (x * z - w * y)}),
          turned({2 * (x * y - w * z), w * w - x * x + y * y - z * z, 2 * (y * z + w * x)}),
          turned({2 * (x * z + w * y), 2 * (y * z - w * x), w * w - x * x - y * y + z * z})};
      for (int k = 0; k < 9; ++k) expected[3 + k] = columns[k % 3][k / 3];
      for (int k = 0; k < 3; ++k) expected[15 + k] = rig.at("body_rate", i, k);
      std::ranges::copy(last, expected.begin() + 18);
      ASSERT_THAT(std::span(rig.out.observation).subspan(std::size_t{kSeen} * i, kSeen),
                  testing::Pointwise(testing::FloatNear(1e-5F), expected));
    }
    last = {level, 0.1F, -0.1F, 0.2F};
    rig.step(last);
  }
  EXPECT_THAT(rig.out.observation, testing::IsSupersetOf({-0.5F, 0.5F, -1.0F, 1.0F}));
}

TEST(MultirotorPx4, ActionsSpanAllSpeeds) {
  Rig rig("multirotor-px4", 1, {{"max_position_error", 1e6}, {"max_body_rate", 1e3}});
  for (int step = 0; step < 60; ++step) rig.step({-1, -0.5F, 0.2F, 1});
  for (const auto& [rotor, speed] : {std::pair{0, 0.0}, {1, 0.25}, {2, 0.6}, {3, 1.0}}) {
    EXPECT_NEAR(rig.at("rotor_speeds", 0, rotor), speed, 1e-4);
  }
}

TEST(MultirotorPx4, RefusesWhatTheModuleCannotDo) {
  EXPECT_THAT([] { make_task("multirotor-px4", 1, ring_airframe(6)); },
              is_refused("one in each corner"));
  for (const char* key : {"control_rate_hz", "action_history", "position_error_clip",
                          "velocity_error_clip", "command_range"}) {
    EXPECT_THAT([&] { make_task("multirotor-px4", 1, {{key, 2.0}}); }, is_refused("unknown key"));
  }
}

}  // namespace
}  // namespace alula
