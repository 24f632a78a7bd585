// The flight tasks' derivatives against finite differences, over many steps.

#include "flight/ring_airframe.h"
#include "support/simd_targets.h"
#include "tasks/registry.h"
#include "tasks/rollout.h"

namespace alula {
namespace {

using List = std::vector<double>;

constexpr int kSteps = 40;

/// Of the rewards alone, since the observations would drown them out, and then with either kind.
void expect_true_gradients(const std::string& task, const Parameters& given) {
  const Parameters no_crashes{{"max_position_error", 1e3}, {"max_body_rate", 1e3}};
  for (const auto& [seen_weight, of_privileged] : {std::pair{0.0F, false}, {1, false}, {1, true}}) {
    SCOPED_TRACE(testing::Message() << seen_weight << (of_privileged ? " privileged" : ""));
    Rollout rollout(make_task(task, 12, overlay(no_crashes, given)), kSteps,
                    {.of_privileged = of_privileged});
    rollout.randomize(0.2F, seen_weight);
    for (const int step : {0, 17, kSteps - 6}) EXPECT_TRUE(rollout.agrees_at(step, 4e-3F, 5e-3));
  }
}

const Parameters kRoughQuadrotor{
    {"delay_steps", List{0, 3}}, {"gust", 0.1},         {"drag", 0.01}, {"attitude_noise", 0.02},
    {"motor_mismatch", 0.05},    {"reward_alive", 10.0}};

TEST(FlightGradient, OfTheQuadrotorOnEveryTarget) {
  test::on_each_target([] { expect_true_gradients("quadrotor", kRoughQuadrotor); });
}

TEST(FlightGradient, OfAHeavyQuadrotorAcrossTheEndsOfEpisodes) {
  expect_true_gradients("quadrotor-x500",
                        overlay(kRoughQuadrotor, {{"drag", 1.0}, {"episode_seconds", 0.25}}));
}

TEST(FlightGradient, OfTheMultirotor) {
  const Parameters rough{{"delay_steps", List{0, 4}}, {"takeoff_share", 0.0}, {"side_drag", 0.6},
                         {"drag_height", 0.3},        {"wind", 4.0},          {"noise_scale", 1.0},
                         {"episode_seconds", 0.5},    {"jump_share", 0.5}};
  for (const int rotors : {4, 8}) {
    SCOPED_TRACE(rotors);
    expect_true_gradients("multirotor", overlay(ring_airframe(rotors), rough));
  }
}

// The step in which a vehicle lifts off is a jump in the loss, which a small nudge seldom crosses.
TEST(FlightGradient, OfATakeOff) {
  Rollout rollout(
      make_task("multirotor", 12,
                overlay(ring_airframe(4), {{"takeoff_share", 1.0}, {"flip_share", 0.0}})),
      kSteps);
  rollout.randomize(0.1F, 1);
  for (std::vector<float>& step : rollout.actions) {
    for (float& action : step) action += 0.7F;
  }
  for (const int step : {0, 3, 12}) EXPECT_TRUE(rollout.agrees_at(step, 2e-3F, 1e-2));
}

}  // namespace
}  // namespace alula
