#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>

#include "flight/every_key.h"
#include "flight/quadrotor/parameters.h"
#include "flight/vehicles.h"
#include "ops/cpu/target.h"
#include "os/parallel.h"
#include "tasks/registry.h"
#include "tasks/rig.h"
#include "tasks/statistics.h"

namespace alula {
namespace {

namespace layout = quadrotor_observation;

constexpr double kPi = std::numbers::pi;
constexpr int kObservation = 37;
constexpr int kPrivileged = 55;
constexpr int kRotorSpeeds = kObservation;
constexpr int kDisturbance = kRotorSpeeds + 4;
constexpr int kMassScale = kDisturbance + 6;

/// Nothing random and nothing that ends an episode.
Parameters calm(const Parameters& changes = {}) {
  Parameters parameters{{"path", std::string("hover")}, {"max_position_error", 1e6}};
  for (const char* key :
       {"start_position", "start_velocity", "start_body_rate", "delay_steps", "wind",
        "start_angle_degrees", "position_noise", "velocity_noise", "body_rate_noise"}) {
    parameters[key] = 0.0;
  }
  for (const char* key : {"mass_scale", "inertia_scale", "thrust_scale", "lag_scale"}) {
    parameters[key] = 1.0;
  }
  return overlay(parameters, changes);
}

void hover(Rig& rig, int steps) {
  for (int step = 0; step < steps; ++step) rig.step(rig.env->spec().rest_action);
}

class OnEveryTarget : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override { use_simd_target(GetParam()); }
  void TearDown() override { use_simd_target(original_); }

  static constexpr int kCount = 21;  // a whole vector and an awkward rest
  static constexpr int kLast = kCount - 1;

 private:
  std::string original_ = simd_target();
};
INSTANTIATE_TEST_SUITE_P(Quadrotor, OnEveryTarget, testing::ValuesIn(simd_targets()));

TEST_P(OnEveryTarget, FallsFreely) {
  Rig rig("quadrotor", kCount, calm());
  for (int r = 0; r < 4; ++r) rig.at("rotor_speeds", kLast, r) = 0;
  rig.at("velocity", kLast, 0) = 2;
  for (int step = 0; step < 100; ++step) rig.step({-1, -1, -1, -1});
  EXPECT_NEAR(rig.at("position", kLast, 0), 2, 1e-5);
  EXPECT_NEAR(rig.at("position", kLast, 2), -9.81 / 2, 1e-4);
  EXPECT_NEAR(rig.at("velocity", kLast, 2), -9.81, 1e-4);
}

TEST_P(OnEveryTarget, HoversOnItsRestAction) {
  for (const char* task : {"quadrotor", "quadrotor-x500"}) {
    Rig rig(task, kCount, calm());
    hover(rig, 499);
    for (int axis = 0; axis < 3; ++axis) EXPECT_NEAR(rig.at("position", kLast, axis), 0, 5e-3);
    EXPECT_NEAR(rig.out.reward[kLast], 2, 1e-2);
  }
  EXPECT_NEAR(make_task("quadrotor", 1)->spec().rest_action[0],
              2 * std::sqrt(0.027 * 9.81 / 4 / 0.149) - 1, 1e-6);
}

// A symmetric top: the rate's part in the plane turns at (Jz - Jx) / Jx · wz, and the angular
// momentum stands still in the world.
TEST_P(OnEveryTarget, SpinsFreeOfTorque) {
  Rig rig("quadrotor", kCount, calm());
  rig.at("body_rate", kLast, 0) = 2;
  rig.at("body_rate", kLast, 2) = 5;
  hover(rig, 200);
  const float* seen = &rig.out.observation[static_cast<std::size_t>(kLast) * kObservation];
  const float* rate = seen + layout::kBodyRate;
  const double angle = (2.17 - 1.4) / 1.4 * 5 * 2;
  EXPECT_NEAR(rate[0], 2 * std::cos(angle), 1e-4);
  EXPECT_NEAR(rate[1], 2 * std::sin(angle), 1e-4);
  EXPECT_NEAR(rate[2], 5, 1e-4);
  const List momentum{1.4 * 2, 0, 2.17 * 5};
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const float* row = seen + layout::kRotation + 3 * axis;
    EXPECT_NEAR(1.4 * (row[0] * rate[0] + row[1] * rate[1]) + 2.17 * row[2] * rate[2],
                momentum[axis], 1e-3);
  }
}

TEST_P(OnEveryTarget, RotorsLagExactlyAndAfterTheirOwnDelay) {
  Rig rig("quadrotor-x500", kCount, calm({{"delay_steps", List{0, 7}}, {"lag_scale", 2.0}}));
  const double rest = rig.at("rotor_speeds", 0);
  for (int step = 1; step <= 9; ++step) {
    rig.step({1, -1, 1, -1});
    for (std::size_t i = 0; i < kCount; ++i) {
      const float* seen = &rig.out.privileged[i * kPrivileged];
      const double time = 0.01 * std::max(0.0F, static_cast<float>(step) - seen[kMassScale + 3]);
      ASSERT_NEAR(seen[kRotorSpeeds], 1 + (rest - 1) * std::exp(-time / 0.025), 1e-6);
      ASSERT_NEAR(seen[kRotorSpeeds + 1], rest * std::exp(-time / 0.05), 1e-6);
    }
  }
}

TEST_P(OnEveryTarget, FollowsTheFigureEight) {
  const Parameters parameters = calm({{"path", std::string("figure-eight")}});
  Rig rig("quadrotor", kCount, parameters);
  const Vehicles vehicles(*rig.env);
  EXPECT_EQ(vehicles[kLast].position, vehicles[kLast].reference_position);
  EXPECT_EQ(vehicles[kLast].velocity, vehicles[kLast].reference_velocity);
  const double start = 2 * kPi * rig.at("phase", kLast);
  const double w = 2 * kPi / 6.5;
  for (int step = 1; step < 500; ++step) {
    hover(rig, 1);
    const double a = start + w * 0.01 * step;
    const QuadrotorState state = vehicles[kLast];
    const auto is = [](double x, double y) {
      return testing::Pointwise(testing::FloatNear(3e-4F), List{x, y, 0});
    };
    ASSERT_THAT(state.reference_position, is(0.5 * std::sin(2 * a), std::sin(a)));
    ASSERT_THAT(state.reference_velocity, is(w * std::cos(2 * a), w * std::cos(a)));
    ASSERT_THAT(state.reference_acceleration,
                is(-2 * w * w * std::sin(2 * a), -w * w * std::sin(a)));
  }
}

TEST_P(OnEveryTarget, AgreesWithTheBestTargetNoiseIncluded) {
  const Parameters noisy{{"gust", 0.1}, {"attitude_noise", 0.01}, {"episode_seconds", 0.1}};
  const std::vector<float> here = Rig("quadrotor", kCount, noisy).trace(25, kCount);
  use_simd_target(simd_targets().front());
  const std::vector<float> best = Rig("quadrotor", kCount, noisy).trace(25, kCount);
  EXPECT_THAT(here, testing::Pointwise(testing::FloatNear(1e-4F), best));
}

TEST(Quadrotor, ThreadsChangeNothing) {
  const std::vector<float> alone = Rig("quadrotor", 300).trace(30, 300);
  ThreadPool pool(3);
  const ThreadPool::Scope scope(pool);
  EXPECT_TRUE(Rig("quadrotor", 300).trace(30, 300) == alone);
}

constexpr int kMany = 10'000;

TEST(Quadrotor, StartsAndDrawsAsSpecified) {
  Rig rig("quadrotor", kMany);
  const auto seen = [&](int index) { return column(rig.out.privileged, kPrivileged, index); };
  for (int axis = 0; axis < 3; ++axis) {
    EXPECT_TRUE(is_uniform(seen(layout::kPositionError + axis), -0.5, 0.5));
    EXPECT_TRUE(is_uniform(seen(layout::kVelocityError + axis), -1, 1));
    EXPECT_TRUE(is_uniform(seen(layout::kBodyRate + axis), -1, 1));
    EXPECT_TRUE(is_uniform(seen(kDisturbance + axis), -0.05 * 9.81, 0.05 * 9.81));
    EXPECT_THAT(seen(kDisturbance + 3 + axis), testing::Each(0));
  }
  EXPECT_TRUE(is_uniform(seen(kMassScale), 0.8, 1.2));
  EXPECT_TRUE(is_uniform(seen(kMassScale + 1), 0.8, 1.2));
  EXPECT_TRUE(is_uniform(seen(kMassScale + 2), 0.5, 1.5));
  const List delays = seen(kMassScale + 3);
  EXPECT_THAT(delays, testing::Each(testing::AnyOf(0, 1)));
  EXPECT_NEAR(mean_product(delays, delays), 0.5, 0.025);
  EXPECT_TRUE(is_uniform(seen(kMassScale + 4), 0.9, 1.1));
  EXPECT_EQ(seen(kMassScale + 4), seen(kMassScale + 7));
  EXPECT_THAT(seen(layout::kActions + 15), testing::Each(rig.env->spec().rest_action[3]));

  EXPECT_TRUE(is_uniform(rig.listed("phase"), -0.5, 0.5));
  EXPECT_THAT(rig.listed("path_size"), testing::Each(1));
}

TEST(Quadrotor, StartsRotatedAboutAnyAxis) {
  Rig rig("quadrotor", kMany);
  const List w = rig.listed("quaternion");
  for (int axis = 1; axis <= 3; ++axis) {
    const List part = rig.listed("quaternion", axis);
    List angles;
    List components;  // of a uniform unit vector, each is uniform
    for (int i = 0; i < kMany; ++i) {
      const double half = std::acos(std::min(w[i], 1.0));
      angles.push_back(2 * half);
      if (half > 0.05) components.push_back(0.999 * part[i] / std::sin(half));
    }
    EXPECT_TRUE(is_uniform(angles, 0, kPi / 3));
    EXPECT_TRUE(is_uniform(components, -1, 1));
  }
}

TEST(Quadrotor, OnlyTrainingMixesInSmallerPaths) {
  Rig rig("quadrotor", kMany, {{"small_path_share", 0.4}}, 1, TaskMode::kTraining);
  List small;
  for (const double size : rig.listed("path_size")) {
    if (size != 1) small.push_back(size);
  }
  EXPECT_NEAR(static_cast<double>(small.size()) / kMany, 0.4, 0.025);
  EXPECT_TRUE(is_uniform(small, 0, 1));
}

TEST(Quadrotor, OnlyTrainingCutsEpisodesShort) {
  for (const TaskMode mode : {TaskMode::kTraining, TaskMode::kEvaluation}) {
    Rig rig("quadrotor", kMany, calm({{"short_episode_share", 0.4}, {"episode_seconds", 1.0}}), 1,
            mode);
    std::vector<int> lengths(kMany);
    for (int step = 1; step <= 100; ++step) {
      hover(rig, 1);
      for (int i = 0; i < kMany; ++i) {
        if (lengths[i] == 0 && rig.out.truncated[i] != 0) lengths[i] = step;
      }
    }
    const double share = mode == TaskMode::kTraining ? 0.4 : 0;
    const auto share_within = [&](int steps) {
      const auto fits = [&](int length) { return length > 0 && length <= steps; };
      return static_cast<double>(std::ranges::count_if(lengths, fits)) / kMany;
    };
    EXPECT_NEAR(share_within(50), share / 2, share / 15);
    EXPECT_NEAR(share_within(99), share, share / 15);
    EXPECT_EQ(share_within(100), 1);
  }
}

TEST(Quadrotor, SensorNoiseIsNormalAndIndependent) {
  Rig rig("quadrotor", kMany);
  std::vector<List> channels;
  for (int step = 0; step < 2; ++step) {
    for (int index = 0; index < kObservation; ++index) {
      List noise = column(rig.out.observation, kObservation, index);
      const List truth = column(rig.out.privileged, kPrivileged, index);
      const std::map<int, double> sigmas{{0, 0.002}, {1, 0.01}, {6, 0.02}};
      if (!sigmas.contains(index / 3)) {
        EXPECT_EQ(noise, truth);
        continue;
      }
      for (int i = 0; i < kMany; ++i) noise[i] = (noise[i] - truth[i]) / sigmas.at(index / 3);
      EXPECT_TRUE(is_normal(noise, 1));
      EXPECT_NEAR(mean_product(noise, noise), 1, 0.07);
      for (const List& other : channels) EXPECT_NEAR(mean_product(noise, other), 0, 0.05);
      channels.push_back(noise);
    }
    hover(rig, 1);
  }
}

TEST(Quadrotor, OptionalDisturbancesHaveTheirStatedSize) {
  Rig rig("quadrotor", kMany,
          calm({{"gust", 0.1},
                {"gust_seconds", 0.2},
                {"attitude_noise", 0.01},
                {"motor_mismatch", 1e-3}}));
  EXPECT_TRUE(is_normal(column(rig.out.observation, kObservation, layout::kRotation + 2), 0.01));
  EXPECT_TRUE(is_uniform(column(rig.out.privileged, kPrivileged, kMassScale + 5), 0.999, 1.001));
  const List before = column(rig.out.privileged, kPrivileged, kDisturbance);
  hover(rig, 20);
  const List after = column(rig.out.privileged, kPrivileged, kDisturbance);
  EXPECT_TRUE(is_normal(before, 0.981));
  EXPECT_TRUE(is_normal(after, 0.981));
  EXPECT_NEAR(mean_product(before, after) / (0.981 * 0.981), std::exp(-1), 0.05);
}

TEST(Quadrotor, SeesItsLastActionsAndIsRewardedByTheFormula) {
  Rig rig("quadrotor", 1, {{"reward_alive", 3.0}});
  const float rest = rig.env->spec().rest_action[0];
  rig.step({0.1F, 0.2F, 0.3F, 0.4F});
  rig.step({0.5F, 0.2F, 0.0F, 0.4F});
  const float* seen = rig.out.privileged.data();
  EXPECT_THAT(std::span(seen + layout::kActions, 9),
              testing::ElementsAre(0.5F, 0.2F, 0, 0.4F, 0.1F, 0.2F, 0.3F, 0.4F, rest));
  const auto size = [&](int at) { return std::hypot(seen[at], seen[at + 1], seen[at + 2]); };
  EXPECT_NEAR(rig.out.reward[0],
              3 - 1.5 * size(0) - 0.1 * size(3) - 0.02 * size(layout::kBodyRate) -
                  0.5 * std::abs(rig.at("quaternion", 0, 3)) - 0.1 * 0.5,
              1e-5);
}

TEST(Quadrotor, TellsCrashesFromTheTimeLimitAndScoresOnlySurvivors) {
  Rig rig("quadrotor", 3, calm({{"max_position_error", 1.5}}));
  const float rest = rig.env->spec().rest_action[0];
  rig.at("position", 0, 0) = 1.4F;
  for (int step = 1; step < 500; ++step) {
    if (step == 201) rig.at("position", 0, 0) = 0.3F;
    rig.step(std::vector(4, rest + (step % 2 == 0 ? 1e-3F : -1e-3F)));
    ASSERT_THAT(rig.out.truncated, testing::Each(0));
    ASSERT_THAT(rig.out.terminated, testing::Each(0));
  }
  rig.at("position", 1, 1) = -1.51F;
  rig.at("body_rate", 2, 2) = 35.1F;
  rig.step(std::vector(4, rest + 1e-3F));
  EXPECT_THAT(rig.out.terminated, testing::ElementsAre(0, 1, 1));
  EXPECT_TRUE(rig.out.truncated[0]);
  EXPECT_NEAR(rig.out.metrics[0], 0.3, 1e-3);
  EXPECT_NEAR(rig.out.metrics[1], 2e-3, 1e-6);
  EXPECT_TRUE(std::isnan(rig.out.metrics[2]) && std::isnan(rig.out.metrics[5]));
  EXPECT_EQ(rig.out.reward[1], 0);
  EXPECT_NEAR(rig.out.final_observation[kObservation + 1], -1.51, 1e-4);
  EXPECT_NEAR(rig.out.final_privileged[kPrivileged + 1], -1.51, 1e-4);
  EXPECT_EQ(rig.out.observation[kObservation + 1], 0);
}

TEST(Quadrotor, EveryKeyHasAnEffect) {
  const Parameters base{{"gust", 0.05},
                        {"episode_seconds", 0.2},
                        {"settle_seconds", 0.1},
                        {"max_position_error", 0.5},
                        {"max_body_rate", 10.0}};
  const Parameters special{
      {"path", std::string("hover")}, {"action_history", 3.0},
      {"delay_steps", 2.0},           {"torque", 1e-5},
      {"short_episode_share", 0.5},   {"airframe.inertia_products", List{1e-6, 0, 0}}};
  expect_every_key_to_matter("quadrotor", base, special, 8);
}

}  // namespace
}  // namespace alula
