// The rigid body and its rotors are the quadrotor's, and test_quadrotor_scipy.py checks them.

#include "core/derivative.h"
#include "flight/every_key.h"
#include "flight/multirotor/parameters.h"
#include "flight/ring_airframe.h"
#include "flight/vehicles.h"
#include "tasks/statistics.h"

namespace alula {
namespace {

namespace seen = multirotor::seen;
using testing::AllOf;
using testing::DoubleNear;
using testing::Each;
using testing::ElementsAre;
using testing::Ge;
using testing::Le;

constexpr double kPi = std::numbers::pi;
constexpr double kDt = 0.01;
constexpr int kMany = 10'000;

/// A hover in still air, in which nothing but the heading is random, and nothing is a crash.
Parameters calm(const Parameters& changes = {}, int rotors = 4) {
  Parameters all = overlay(ring_airframe(rotors), {{"control_rate_hz", 1 / kDt},
                                                   {"episode_seconds", 5.0},
                                                   {"action_history", 2.0},
                                                   {"command_range", List{0.5, 1.5}},
                                                   {"max_position_error", 1e6},
                                                   {"max_body_rate", 1e3}});
  for (const char* key : {"turning_share", "jump_share", "start_position", "start_velocity",
                          "start_body_rate", "start_tilt_degrees", "flip_share", "takeoff_share",
                          "extra_lag", "delay_steps", "least_delay_share", "side_drag",
                          "vertical_drag", "drag_height", "wind", "gust_share", "noise_scale"}) {
    all[key] = 0.0;
  }
  for (const char* key : {"hover_share", "agility", "mass_scale", "inertia_scale", "thrust_scale",
                          "weak_motor", "lag_scale"}) {
    all[key] = 1.0;
  }
  return overlay(all, changes);
}

const Parameters kOnTheMove{{"hover_share", 0.0},       {"path_speed", 6.0},
                            {"path_acceleration", 9.0}, {"path_rate", List{0.5, 4}},
                            {"vertical_share", 0.5},    {"turning_share", 1.0},
                            {"yaw_rate", 2.0}};
const Parameters kOffCourse{{"start_position", 2.0},
                            {"start_velocity", 3.0},
                            {"start_body_rate", 4.0},
                            {"start_tilt_degrees", 30.0}};

void hover(Rig& rig, int steps) {
  for (int step = 0; step < steps; ++step) rig.step(rig.env->spec().rest_action);
}

List get(Rig& rig, const std::string& name, int row = 0, int size = 3) {
  List values(size);
  for (int col = 0; col < size; ++col) values[col] = rig.at(name, row, col);
  return values;
}

void set(Rig& rig, const std::string& name, const List& values, int row = 0) {
  for (std::size_t col = 0; col < values.size(); ++col) {
    rig.at(name, row, col) = static_cast<float>(values[col]);
  }
}

auto is_near(const List& values, double error = 1e-5) {
  return testing::Pointwise(DoubleNear(error), values);
}

/// Of each instance's vector.
List lengths(Rig& rig, const std::string& name) {
  const List x = rig.listed(name, 0), y = rig.listed(name, 1);
  List sizes = rig.listed(name, 2);
  for (std::size_t i = 0; i < sizes.size(); ++i) sizes[i] = std::hypot(x[i], y[i], sizes[i]);
  return sizes;
}

List bearings(Rig& rig, const std::string& name) {
  const List x = rig.listed(name, 0);
  List angles = rig.listed(name, 1);
  for (std::size_t i = 0; i < x.size(); ++i) angles[i] = std::atan2(angles[i], x[i]);
  return angles;
}

List tilts_in_degrees(Rig& rig) {
  const List x = rig.listed("quaternion", 1);
  List tilts = rig.listed("quaternion", 2);
  for (std::size_t i = 0; i < x.size(); ++i) {
    tilts[i] = 360 / kPi * std::asin(std::min(std::hypot(x[i], tilts[i]), 1.0));
  }
  return tilts;
}

double share_above(const List& values, double bound) {
  const auto count = std::ranges::count_if(values, [&](double x) { return std::abs(x) > bound; });
  return static_cast<double>(count) / static_cast<double>(values.size());
}

double largest(const List& values) { return std::ranges::max(values); }

List difference(List a, const List& b) {
  for (std::size_t i = 0; i < a.size(); ++i) a[i] -= b[i];
  return a;
}

double norm(const List& a) { return std::hypot(a[0], a[1], a[2]); }

/// By Rodrigues' formula, from the quaternion's axis and angle.
List in_body_frame(const List& quaternion, const List& v) {
  const double sine = std::hypot(quaternion[1], quaternion[2], quaternion[3]);
  const double angle = -2 * std::atan2(sine, quaternion[0]);
  const List k{quaternion[1] / sine, quaternion[2] / sine, quaternion[3] / sine};
  const double along = (k[0] * v[0] + k[1] * v[1] + k[2] * v[2]) * (1 - std::cos(angle));
  List turned(3);
  for (int i = 0; i < 3; ++i) {
    const double across = k[(i + 1) % 3] * v[(i + 2) % 3] - k[(i + 2) % 3] * v[(i + 1) % 3];
    turned[i] = v[i] * std::cos(angle) + across * std::sin(angle) + k[i] * along;
  }
  return turned;
}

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

// By the trapezoid rule, whose error is a twelfth of (rate × dt)² of a wave's size.
TEST(MultirotorReference, ItsRatesAreTheDerivativesOfPositionAndHeading) {
  Rig rig("multirotor", 20, calm(kOnTheMove));
  const std::vector<std::tuple<std::string, std::string, int>> pairs{
      {"reference_position", "reference_velocity", 3},
      {"reference_velocity", "reference_acceleration", 3},
      {"reference_yaw", "reference_yaw_rate", 1}};
  for (const auto& [value, rate, axes] : pairs) {
    for (int axis = 0; axis < axes; ++axis) {
      rig.out.reset(*rig.env, 1);
      const List start = rig.listed(value, axis);
      List integral = start;
      for (int step = 0; step < 150; ++step) {
        const List before = rig.listed(rate, axis);
        hover(rig, 1);
        const List after = rig.listed(rate, axis);
        for (std::size_t i = 0; i < after.size(); ++i)
          integral[i] += (before[i] + after[i]) * kDt / 2;
      }
      EXPECT_THAT(rig.listed(value, axis), is_near(integral, 1e-3)) << value << axis;
      EXPECT_GT(largest(difference(integral, start)), 0.2) << value << axis;
    }
  }
}

TEST(MultirotorReference, FillsItsEnvelopeAndStaysWithinIt) {
  for (const double agility : {1.0, 0.5}) {
    Rig rig("multirotor", 1000, calm(overlay(kOnTheMove, {{"agility", agility}})));
    List peaks(3);
    for (int look = 0; look < 40; ++look, hover(rig, 12)) {
      peaks = {std::max(peaks[0], largest(lengths(rig, "reference_velocity")) / 6),
               std::max(peaks[1], largest(lengths(rig, "reference_acceleration")) / 9),
               std::max(peaks[2], largest(rig.listed("reference_yaw_rate")) / 2)};
    }
    EXPECT_THAT(peaks, Each(AllOf(Ge(0.75 * agility), Le(1.0001 * agility))));
  }
}

TEST(MultirotorReference, HoversTurnsAndStaysLevelInTheStatedShares) {
  const Parameters shares{{"hover_share", 0.3}, {"turning_share", 0.4}, {"vertical_share", 0.0}};
  Rig rig("multirotor", kMany, calm(overlay(kOnTheMove, shares)));
  hover(rig, 3);
  EXPECT_NEAR(share_above(lengths(rig, "reference_velocity"), 0), 0.7, 0.02);
  EXPECT_NEAR(share_above(rig.listed("reference_yaw_rate"), 0), 0.4, 0.02);
  EXPECT_THAT(rig.listed("reference_position", 2), Each(0));
}

TEST(MultirotorReference, JumpsOnceInTheStatedShareOfEpisodes) {
  constexpr int kCount = 3000;
  Rig rig("multirotor", kCount,
          calm({{"jump_share", 0.3}, {"jump_distance", 1.5}, {"episode_seconds", 0.5}}));
  const List first_yaws = rig.listed("reference_yaw");
  List jumps(kCount);
  for (int step = 1; step < 50; ++step) {
    const List before = rig.listed("reference_position");
    hover(rig, 1);
    const List moved = difference(rig.listed("reference_position"), before);
    for (int i = 0; i < kCount; ++i) jumps[i] += moved[i] != 0;
  }
  EXPECT_EQ(largest(jumps), 1);
  EXPECT_NEAR(share_above(jumps, 0), 0.3, 0.04);
  EXPECT_NEAR(share_above(difference(rig.listed("reference_yaw"), first_yaws), 0), 0.3, 0.04);
  EXPECT_THAT(largest(lengths(rig, "reference_position")), AllOf(Ge(1.4), Le(1.5)));
  EXPECT_THAT(lengths(rig, "reference_velocity"), Each(0));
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

TEST(MultirotorStarts, FillTheirRanges) {
  Rig rig("multirotor", kMany, calm(kOffCourse));
  for (const auto& [name, most] : {std::pair{"position", 2}, {"velocity", 3}, {"body_rate", 4}}) {
    EXPECT_THAT(largest(lengths(rig, name)) / most, AllOf(Ge(0.98), Le(1.0001))) << name;
  }
  EXPECT_TRUE(is_uniform(tilts_in_degrees(rig), 0, 30));
  EXPECT_THAT(rig.listed("rotor_speeds", 3), Each(DoubleNear(0.5, 1e-6)));
  const List headings = column(rig.out.privileged, rig.env->spec().privileged_size, seen::kHeading);
  EXPECT_LT(std::ranges::min(headings), -0.95);  // some face backwards
}

TEST(MultirotorStarts, AreFlipsAndTakeOffsInTheStatedShares) {
  const Parameters shares{{"flip_share", 0.3}, {"flip_degrees", 150.0}, {"takeoff_share", 0.2}};
  Rig rig("multirotor", kMany, calm(overlay(kOffCourse, shares)));
  EXPECT_NEAR(share_above(rig.listed("rotor_speeds"), 0), 0.8, 0.02);
  EXPECT_NEAR(share_above(tilts_in_degrees(rig), 30), 0.3 * 120 / 150, 0.02);
  EXPECT_THAT(largest(tilts_in_degrees(rig)), AllOf(Ge(148), Le(150.01)));
}

TEST(MultirotorStarts, AreGentlerAtALowDifficulty) {
  Rig rig("multirotor", 1000, calm(kOffCourse));
  const List full = lengths(rig, "position");
  auto& derivative = dynamic_cast<Derivative&>(*rig.env);
  ASSERT_TRUE(derivative.prepare({}));
  derivative.set_difficulty(0);
  rig.out.reset(*rig.env, 1);
  EXPECT_LT(largest(lengths(rig, "position")), 1);
  derivative.set_difficulty(1);
  rig.out.reset(*rig.env, 1);
  EXPECT_EQ(lengths(rig, "position"), full);
}

TEST(MultirotorStarts, DrawTheirPhysicsFromItsRanges) {
  const std::map<std::string, List> ranges{
      {"mass_scale", {0.7, 1.2}},   {"inertia_scale", {0.5, 2}},
      {"thrust_scale", {0.9, 1.1}}, {"lag_scale", {0.6, 1.5}},
      {"side_drag", {0.1, 0.6}},    {"vertical_drag", {0.2, 1}},
      {"drag_height", {-1, 2}},     {"wind", {1, 4}},
      {"noise_scale", {0.5, 3}},    {"delay_steps", {1, 4}}};
  Parameters given(ranges.begin(), ranges.end());
  given["least_delay_share"] = 0.2;
  Rig rig("multirotor", kMany, calm(given));
  for (const char* key :
       {"mass_scale", "inertia_scale", "lag_scale", "side_drag", "vertical_drag"}) {
    EXPECT_TRUE(is_uniform(rig.listed(key), ranges.at(key)[0], ranges.at(key)[1])) << key;
  }
  EXPECT_TRUE(is_uniform(rig.listed("thrust_scales", 3), 0.9, 1.1));
  EXPECT_NE(rig.listed("thrust_scales", 3), rig.listed("thrust_scales", 2));
  EXPECT_TRUE(is_uniform(rig.listed("drag_height"), -0.25, 0.5));
  EXPECT_TRUE(is_uniform(lengths(rig, "wind"), 1, 4));
  EXPECT_TRUE(is_uniform(rig.listed("noise_level"), 0.5, 3));
  for (const auto& [delay, share] : {std::pair{0, 1.0}, {1, 0.6}, {2, 0.4}, {3, 0.2}, {4, 0.0}}) {
    EXPECT_NEAR(share_above(rig.listed("delay_steps"), delay), share, 0.02) << delay;
  }
}

TEST(MultirotorStarts, OnlyTrainingCutsEpisodesShort) {
  for (const auto& [mode, share] :
       {std::pair{TaskMode::kTraining, 0.4}, {TaskMode::kEvaluation, 0.0}}) {
    Rig rig("multirotor", kMany, calm({{"short_episode_share", 0.4}}), 1, mode);
    EXPECT_NEAR(share_above(rig.listed("time_limit"), 499.9), 1 - share, 0.02);
  }
}

// Commands up to k hover speeds give k² weights of thrust, and the rule counts on 1.3.
TEST(Multirotor, IsAskedLessWithLittleThrustToSpareOrSlowRotors) {
  const Parameters demanding =
      overlay(kOnTheMove, {{"flip_share", 1.0}, {"flip_degrees", 160.0}, {"agility", 0.0}});
  const std::vector<std::pair<Parameters, double>> cases{
      {{{"command_range", List{0.5, 1.4}}, {"mass_scale", List{1, 1.8}}}, 1},
      {{{"command_range", List{0.5, 1.3}}}, 0.6},
      {{{"command_range", List{0.5, 1.1}}}, 0.1},
      {{{"airframe.lag_down", 0.1}}, 1},
      {{{"airframe.lag_down", 0.125}}, 0.8},
      {{{"airframe.lag_up", 0.2}, {"command_range", List{0.5, 1.3}}}, 0.3},
      {{{"airframe.lag_up", 0.2}, {"agility", 0.9}}, 0.9}};
  Rig full("multirotor", 1, calm(overlay(demanding, {{"agility", 1.0}})));
  for (const auto& [changes, agility] : cases) {
    Rig rig("multirotor", 1, calm(overlay(demanding, changes)));
    for (const char* name :
         {"reference_velocity", "reference_acceleration", "reference_yaw_rate"}) {
      EXPECT_NEAR(rig.at(name, 0) / full.at(name, 0), agility, 1e-4) << name;
    }
    EXPECT_NEAR(tilts_in_degrees(rig)[0] / tilts_in_degrees(full)[0], agility * agility, 1e-4);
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
}  // namespace alula
