// The rigid body and its rotors are the quadrotor's, and test_quadrotor_scipy.py checks them.

#include "flight/multirotor_rig.h"

namespace alula::multirotor_rig {
namespace {

TEST(Multirotor, HoversOnItsRestActionWithAnyNumberOfRotors) {
  for (int rotors = 4; rotors <= 8; ++rotors) {
    Rig rig("multirotor", 1, calm({{"command_range", List{0.3, 1.9}}}, rotors));
    ASSERT_EQ(rig.env->spec().action_low, std::vector<float>(rotors, -1));
    hover(rig, 200);
    EXPECT_THAT(get(rig, "position"), is_near({0, 0, 0}, 2e-3)) << rotors;
  }
}

TEST(Multirotor, ActionsSpanTheCommandRangeUpToFullSpeed) {
  for (const auto& [high, fastest] : {std::pair{1.6, 0.8}, {3.0, 1.0}}) {
    Rig rig("multirotor", 1, calm({{"command_range", List{0.4, high}}}));
    for (int step = 0; step < 90; ++step) rig.step({1, -1, 0, 7});
    EXPECT_THAT(get(rig, "rotor_speeds", 0, 4),
                is_near({fastest, 0.2, 0.1 + fastest / 2, fastest}));
    EXPECT_NEAR(rig.env->spec().rest_action[0], 2 * 0.3 / (fastest - 0.2) - 1, 1e-6);
  }
}

TEST(Multirotor, RotorsLagExactlyAndAfterTheirOwnDelay) {
  Rig rig("multirotor", 40,
          calm({{"delay_steps", List{0, 5}}, {"lag_scale", 2.0}, {"extra_lag", 0.02}}));
  const List delays = rig.listed("delay_steps");
  ASSERT_THAT(delays, testing::IsSupersetOf({0, 1, 2, 3, 4, 5}));
  for (int step = 1; step <= 9; ++step) {
    rig.step({1, -1, 1, -1});
    const List rising = rig.listed("rotor_speeds", 0), falling = rig.listed("rotor_speeds", 1);
    for (std::size_t i = 0; i < delays.size(); ++i) {
      const double time = kDt * std::max(0.0, step - delays[i]);
      ASSERT_NEAR(rising[i], 0.75 - 0.25 * std::exp(-time / 0.1), 1e-6);
      ASSERT_NEAR(falling[i], 0.25 + 0.25 * std::exp(-time / 0.12), 1e-6);
    }
  }
}

// One rotor of four lacks 2 of its 5 N, on an arm of 0.25 m.
TEST(Multirotor, APayloadAndAWeakMotorPullItDownAndOver) {
  Rig rig("multirotor", 40,
          calm({{"mass_scale", 1.25}, {"inertia_scale", 2.0}, {"weak_motor", 0.6}}));
  hover(rig, 1);
  const std::vector<List> moments{
      {0, 0.5, -0.04}, {-0.5, 0, 0.04}, {0, -0.5, -0.04}, {0.5, 0, 0.04}};
  std::array<int, 4> times_weak{};
  for (int i = 0; i < 40; ++i) {
    const List scales = get(rig, "thrust_scales", i, 4);
    const auto weak = std::ranges::min_element(scales) - scales.begin();
    ++times_weak[weak];
    const List& m = moments[weak];
    EXPECT_NEAR(rig.at("velocity", i, 2), (18 / 2.5 - 10) * kDt, 1e-6);
    EXPECT_THAT(get(rig, "body_rate", i),
                is_near({m[0] / 0.04 * kDt, m[1] / 0.05 * kDt, m[2] / 0.08 * kDt}));
  }
  EXPECT_THAT(times_weak, Each(Ge(1)));
}

// Rolled by a quarter turn, the body's z and its thrust point along -y.
TEST(Multirotor, DragActsAlongTheBodysAxes) {
  Rig rig("multirotor", 1, calm({{"side_drag", 0.5}, {"vertical_drag", 0.8}}));
  set(rig, "quaternion", {std::sqrt(0.5), std::sqrt(0.5), 0, 0});
  set(rig, "velocity", {1, 2, 3});
  hover(rig, 1);
  EXPECT_THAT(get(rig, "velocity"),
              is_near({1 - 0.5 * kDt, 2 - (1.6 + 10) * kDt, 3 - (1.5 + 10) * kDt}, 2e-4));
  EXPECT_THAT(get(rig, "body_rate"), is_near({0, 0, 0}));
}

// 2 kg × 0.5/s × (2, -1) m/s of drag, 0.1 m above the centre, tips it back and away.
TEST(Multirotor, DragAboveTheCentreOfMassHasAMoment) {
  Rig rig("multirotor", 1, calm({{"side_drag", 0.5}, {"drag_height", 0.4}}));
  set(rig, "quaternion", {1, 0, 0, 0});
  set(rig, "velocity", {2, -1, 0});
  hover(rig, 1);
  EXPECT_THAT(get(rig, "body_rate"), is_near({-0.1 / 0.02 * kDt, -0.2 / 0.025 * kDt, 0}, 3e-4));
}

TEST(Multirotor, DriftsWithTheWind) {
  Rig rig("multirotor", 1, calm({{"side_drag", 0.5}, {"wind", 3.0}}));
  const List wind = get(rig, "wind");
  EXPECT_NEAR(std::hypot(wind[0], wind[1]), 3, 1e-5);
  hover(rig, 200);
  const double share = 1 - std::exp(-0.5 * 2);
  EXPECT_THAT(get(rig, "velocity"), is_near({share * wind[0], share * wind[1], 0}, 5e-3));
}

TEST(Multirotor, GustsHaveTheirStatedSizeAndMemoryAndPush) {
  Rig rig(
      "multirotor", kMany,
      calm({{"wind", 4.0}, {"gust_share", 0.5}, {"gust_seconds", 0.2}, {"vertical_drag", 1.0}}));
  const List sigmas = rig.listed("gust_sigma");
  EXPECT_THAT(largest(sigmas), AllOf(Ge(1.9), Le(2)));
  const auto in_sigmas = [&](List values) {
    for (int i = 0; i < kMany; ++i) values[i] /= sigmas[i];
    return values;
  };
  const List rising_air = rig.listed("gust", 2);
  hover(rig, 1);
  for (int i = 0; i < 10; ++i) EXPECT_NEAR(rig.at("velocity", i, 2), rising_air[i] * kDt, 1e-3);
  hover(rig, 19);
  const List before = in_sigmas(rising_air), after = in_sigmas(rig.listed("gust", 2));
  EXPECT_TRUE(is_normal(before, 1));
  EXPECT_TRUE(is_normal(after, 1));
  EXPECT_NEAR(mean_product(before, after), std::exp(-1), 0.05);
}

// At full command the rotors pass half speed after 0.04 s × log 3, early in the fifth step.
TEST(Multirotor, TheGroundCarriesItUntilItsRotorsDoAndIsThenGone) {
  const Parameters windy{{"wind", 5.0}, {"side_drag", 0.5}, {"drag_height", 0.3}};
  Rig rig("multirotor", 1, calm(overlay(overlay(kOffCourse, windy), {{"takeoff_share", 1.0}})));
  const QuadrotorState start = Vehicles(*rig.env)[0];
  EXPECT_THAT(get(rig, "rotor_speeds", 0, 4), Each(0));
  EXPECT_THAT(tilts_in_degrees(rig), Each(0));
  for (int step = 1; step <= 4; ++step) {
    rig.step({1, 1, 1, 0.9F});
    const QuadrotorState now = Vehicles(*rig.env)[0];
    EXPECT_EQ(now.position, start.position);
    EXPECT_EQ(now.quaternion, start.quaternion);
    EXPECT_THAT(now.velocity, Each(0));
    EXPECT_THAT(now.body_rate, Each(0));
  }
  for (int step = 5; step <= 7; ++step) rig.step({1, 1, 1, 1});
  EXPECT_GT(rig.at("position", 0, 2), start.position[2]);
  for (int step = 0; step < 50; ++step) rig.step({-1, -1, -1, -1});
  EXPECT_LT(rig.at("position", 0, 2), start.position[2] - 0.3);
}

TEST(Multirotor, SeesErrorsAndItsReferenceInTheBodysFrame) {
  const Parameters limits{{"position_error_clip", 0.5}, {"velocity_error_clip", 1.0}};
  Rig rig("multirotor", 30, calm(overlay(overlay(kOnTheMove, kOffCourse), limits)));
  rig.step({0.1F, 0.2F, 0.3F, 0.4F});
  rig.step({0.5F, 0.25F, 0, -0.5F});
  const EnvSpec& spec = rig.env->spec();
  for (int i = 0; i < 30; ++i) {
    const float* row = &rig.out.observation[std::size_t{1} * i * spec.observation_size];
    const auto part = [&](int first, int size = 3) {
      return List(row + first, row + first + size);
    };
    const auto is_turned = [&](const List& v) {
      return is_near(in_body_frame(get(rig, "quaternion", i, 4), v));
    };
    const auto error = [&](const std::string& name, double limit) {
      List v = difference(get(rig, name, i), get(rig, "reference_" + name, i));
      const double scale = std::min(1.0, limit / norm(v));
      for (double& x : v) x *= scale;
      return v;
    };
    const double yaw = rig.at("reference_yaw", i);
    EXPECT_THAT(part(seen::kPositionError), is_turned(error("position", 0.5)));
    EXPECT_THAT(part(seen::kVelocityError), is_turned(error("velocity", 1)));
    EXPECT_THAT(part(seen::kReferenceAcceleration),
                is_turned(get(rig, "reference_acceleration", i)));
    EXPECT_THAT(part(seen::kReferenceVelocity), is_turned(get(rig, "reference_velocity", i)));
    EXPECT_THAT(part(seen::kUp), is_turned({0, 0, 1}));
    EXPECT_THAT(part(seen::kHeading), is_turned({std::cos(yaw), std::sin(yaw), 0}));
    EXPECT_EQ(part(seen::kBodyRate), get(rig, "body_rate", i));
    EXPECT_EQ(row[seen::kYawRate], rig.at("reference_yaw_rate", i));
    EXPECT_THAT(part(seen::kActions, 8), is_near({0.5, 0.25, 0, -0.5, 0.1, 0.2, 0.3, 0.4}));
    const float* known = &rig.out.privileged[std::size_t{1} * i * spec.privileged_size];
    EXPECT_THAT(List(known, known + spec.observation_size),
                is_near(part(0, spec.observation_size)));
  }
}

TEST(Multirotor, ItsSensorsHaveTheirStatedNoise) {
  Rig rig("multirotor", kMany,
          calm({{"noise_scale", 0.5},
                {"position_noise", 0.01},
                {"velocity_noise", 0.02},
                {"attitude_noise", 0.03},
                {"body_rate_noise", 0.04}}));
  const EnvSpec& spec = rig.env->spec();
  for (const auto& [index, sigma] : {std::pair{seen::kPositionError, 0.005},
                                     {seen::kVelocityError + 2, 0.01},
                                     {seen::kUp + 1, 0.015},
                                     {seen::kBodyRate + 1, 0.02}}) {
    EXPECT_TRUE(is_normal(column(rig.out.observation, spec.observation_size, index), sigma));
    EXPECT_THAT(column(rig.out.privileged, spec.privileged_size, index), Each(DoubleNear(0, 1e-6)));
  }
}

TEST(Multirotor, NoHeadingIsSpecial) {
  const Parameters air{{"wind", 4.0},        {"side_drag", 0.5},     {"vertical_drag", 0.2},
                       {"drag_height", 0.3}, {"turning_share", 1.0}, {"yaw_rate", 2.0}};
  const Parameters rough = calm(overlay(kOffCourse, air));
  const std::vector<float> plain = Rig("multirotor", 1, rough).trace(30, 1);
  for (const double angle : {0.7, kPi, -2.0, 2 * kPi}) {
    Rig rig("multirotor", 1, rough);
    const double cos = std::cos(angle / 2), sin = std::sin(angle / 2);
    for (const char* name : {"position", "velocity", "wind"}) {
      set(rig, name, in_body_frame({cos, 0, 0, -sin}, get(rig, name)));
    }
    const List q = get(rig, "quaternion", 0, 4);
    set(rig, "quaternion",
        {cos * q[0] - sin * q[3], cos * q[1] - sin * q[2], cos * q[2] + sin * q[1],
         cos * q[3] + sin * q[0]});
    rig.at("heading", 0) += static_cast<float>(angle);
    EXPECT_THAT(rig.trace(30, 1), testing::Pointwise(testing::FloatNear(1e-4F), plain)) << angle;
  }

  Rig many("multirotor", kMany, calm(overlay(kOffCourse, {{"wind", 4.0}})));
  EXPECT_TRUE(is_uniform(many.listed("reference_yaw"), -kPi, kPi));
  for (const char* name : {"position", "velocity", "wind"}) {
    EXPECT_TRUE(is_uniform(bearings(many, name), -kPi, kPi)) << name;
  }
}

TEST(Multirotor, TellsCrashesFromTheTimeLimitAndScoresOnlySurvivors) {
  Rig rig("multirotor", 5,
          calm({{"max_position_error", 5.0},
                {"max_body_rate", 40.0},
                {"jump_distance", 0.0},
                {"episode_seconds", 1.0},
                {"settle_seconds", 0.2}}));
  const auto shake = [&](int step) { rig.step(std::vector(4, step % 2 == 0 ? 1e-3F : -1e-3F)); };
  for (int step = 1; step < 100; ++step) {
    set(rig, "position", {step <= 20 ? 4.9 : 0.3, 0, 0}, 0);
    rig.at("jump_step", 1) = 50;
    set(rig, "position", {0, step >= 50 && step <= 70 ? 4.9 : 0.2, 0}, 1);
    shake(step);
    ASSERT_THAT(rig.out.truncated, Each(0));
    ASSERT_THAT(rig.out.terminated, Each(0));
  }
  set(rig, "position", {3, -3, 2.7}, 2);
  set(rig, "body_rate", {0, 0, -40.1}, 3);
  set(rig, "velocity", {NAN, 0, 0}, 4);
  shake(100);
  EXPECT_THAT(rig.out.terminated, ElementsAre(0, 0, 1, 1, 1));
  EXPECT_TRUE(rig.out.truncated[0] && rig.out.truncated[1]);
  const std::size_t figures = rig.env->spec().metrics.size();
  EXPECT_NEAR(rig.out.metrics[0], 0.3, 1e-4);
  EXPECT_NEAR(rig.out.metrics[1], 2e-3, 1e-6);
  EXPECT_NEAR(rig.out.metrics[figures], 0.2, 1e-4);
  for (const int crashed : {2, 3, 4}) EXPECT_TRUE(std::isnan(rig.out.metrics[crashed * figures]));
  EXPECT_THAT(lengths(rig, "velocity"), Each(0));
}

TEST(Multirotor, EveryKeyHasAnEffect) {
  const Parameters base{{"episode_seconds", 0.2},     {"settle_seconds", 0.1},
                        {"max_position_error", 1.0},  {"max_body_rate", 10.0},
                        {"velocity_error_clip", 1.0}, {"action_history", 2.0}};
  const Parameters special{{"action_history", 3.0},
                           {"delay_steps", 2.0},
                           {"airframe.inertia_products", List{1e-6, 0, 0}}};
  expect_every_key_to_matter("multirotor", base, special, 24);
}

TEST(Multirotor, SaysWhatItCannotFly) {
  const auto making = [](const Parameters& given) {
    return [=] { make_task("multirotor", 1, given); };
  };
  Parameters three = ring_airframe(3);
  three["airframe.torque_ratio"] = 0.0;  // or it could not even hover
  EXPECT_THAT(making(three), is_refused("4 to 8 rotors, and env.airframe has 3"));
  EXPECT_THAT(making(ring_airframe(9)), is_refused("4 to 8 rotors, and env.airframe has 9"));
  EXPECT_THAT(making({{"flip_share", 0.6}, {"takeoff_share", 0.5}}), is_refused("more than 1"));
  const std::vector<std::pair<std::string, Parameter>> bad{
      {"command_range", List{1, 2}},
      {"command_range", List{0.5, 1}},
      {"command_range", List{1 - 1e-10, 1 + 1e-10}},
      {"mass_scale", List{1.2, 0.8}},
      {"mass_scale", 0.0},
      {"delay_steps", 1.5},
      {"delay_steps", List{0, 16}},
      {"action_history", 9.0},
      {"path_rate", List{0, 1}},
      {"wind", -1.0},
      {"weak_motor", 1.1},
      {"hover_share", std::nan("")},
      {"agility", 2.0}};
  for (const auto& [key, value] : bad)
    EXPECT_THAT(making({{key, value}}), is_refused("env." + key));
}

TEST(Multirotor, IsRewardedByTheFormula) {
  Rig rig("multirotor", 30,
          calm(overlay(overlay(kOnTheMove, kOffCourse), {{"reward_alive", 4.0},
                                                         {"cost_near", 2.0},
                                                         {"near_range", 0.2},
                                                         {"cost_position", 0.3},
                                                         {"cost_velocity", 0.05},
                                                         {"cost_body_rate", 0.02},
                                                         {"approach_speed", 1.5},
                                                         {"cost_tilt", 2.5},
                                                         {"free_tilt_degrees", 10.0},
                                                         {"cost_yaw", 0.7},
                                                         {"cost_action_change", 1.5}})));
  rig.step({0.1F, 0.2F, 0.3F, 0.4F});
  rig.step({0.5F, 0.2F, 0.0F, 0.4F});
  for (int i = 0; i < 30; ++i) {
    const auto miss = [&](const std::string& name) {
      return difference(get(rig, name, i), get(rig, "reference_" + name, i));
    };
    const double distance = std::hypot(norm(miss("position")), 0.002);
    List approach = miss("position");
    for (double& axis : approach) axis *= -1.5 / std::max(distance, 1.0);
    const double slip = norm(difference(miss("velocity"), approach));
    const List rate = difference(get(rig, "body_rate", i), {0, 0, rig.at("reference_yaw_rate", i)});
    // An attitude is a turn about the vertical and a tilt.
    const List q = get(rig, "quaternion", i, 4);
    const double yaw_error = 2 * std::atan2(q[3], q[0]) - rig.at("reference_yaw", i);
    const double twist = std::hypot(q[0], q[3]) * std::sin(yaw_error / 2);
    const double tilt = std::acos(1 - 2 * (q[1] * q[1] + q[2] * q[2]));
    const double steepness = std::max(std::cos(kPi / 36) - std::cos(tilt / 2), 0.0);
    EXPECT_NEAR(rig.out.reward[i],
                4 - 2.5 * steepness - 2 * 0.2 * std::log(1 + distance / 0.2) - 0.3 * distance -
                    0.05 * std::hypot(slip, 0.02) - 0.02 * std::hypot(norm(rate), 0.1) -
                    0.7 * std::hypot(twist, 0.02) - 1.5 * 0.25 / 4,
                1e-5);
  }
}

}  // namespace
}  // namespace alula::multirotor_rig
