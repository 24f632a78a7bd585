// What the multirotor's episodes draw: references, starts and physics.

#include "flight/multirotor_rig.h"

namespace alula::multirotor_rig {
namespace {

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

}  // namespace
}  // namespace alula::multirotor_rig
