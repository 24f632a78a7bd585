// What the multirotor's controller makes of its inputs. An untrained policy shows any difference in
// what it sees, so most tests expect the same commands for two ways of asking the same thing.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <functional>

#include "flight/compiled_controller.h"
#include "flight/multirotor/parameters.h"

namespace alula {
namespace {

namespace seen = multirotor::seen;

using testing::FloatNear;
using testing::Not;
using testing::Pointwise;
using Vector = std::array<float, 3>;

constexpr Vector kFree = {kNan, kNan, kNan};

multirotor::Rules rules_of(const Parameters& env = {}) {
  ParameterTable table(env);
  return multirotor::read_rules(table);
}

const Policy& untrained() {
  static const Policy policy(untrained_policy("multirotor", {}));
  return policy;
}

CompiledController fresh(int frame = kFrameFlu) {
  static const CompiledController compiled(untrained());
  CompiledController controller = compiled;
  controller.reset(frame);
  return controller;
}

auto is_like(const std::vector<float>& motors) { return Pointwise(FloatNear(2e-5F), motors); }
auto is_unlike(const std::vector<float>& motors) {
  return Not(Pointwise(FloatNear(2e-4F), motors));
}

/// Tilted about a level axis, and then turned about z.
Estimate facing(float yaw, float tilt = 0) {
  const float upright = std::cos(tilt / 2);
  const float across = std::sin(tilt / 2);
  return {.attitude = {upright * std::cos(yaw / 2), across * std::cos(yaw / 2 + 1),
                       across * std::sin(yaw / 2 + 1), upright * std::sin(yaw / 2)}};
}

struct Asked {
  Estimate estimate{};
  Setpoint setpoint{};
  float yaw = 0;
  float yaw_rate = 0;
};

void ask(CompiledController& controller, const Asked& asked, std::uint32_t time_us) {
  EXPECT_EQ(controller.set_heading(asked.yaw, asked.yaw_rate), 0);
  EXPECT_EQ(controller.update(asked.estimate, asked.setpoint, kJustBeforeWrap + time_us), 0);
}

std::vector<float> first_motors(const Asked& asked, CompiledController controller = fresh()) {
  ask(controller, asked, 0);
  return controller.motors;
}

/// Each function says what is asked at a time in seconds.
void expect_the_same(const std::function<Asked(float)>& one,
                     const std::function<Asked(float)>& other, float seconds,
                     std::uint32_t step_us = kPeriodUs) {
  for (const int frame : {kFrameFlu, kFramePx4}) {
    CompiledController first = fresh(frame);
    CompiledController second = fresh(frame);
    for (std::uint32_t time_us = 0; time_us <= seconds * 1e6; time_us += step_us) {
      ask(first, one(static_cast<float>(time_us) / 1e6F), time_us);
      ask(second, other(static_cast<float>(time_us) / 1e6F), time_us);
      ASSERT_THAT(first.motors, is_like(second.motors)) << time_us << " us in frame " << frame;
    }
  }
}

TEST(MultirotorController, SeesWhatWasWorkedOutOnPaper) {
  // In PX4's frame: the nose points east and the right side down, so the body's up points south.
  CompiledController controller = fresh(kFramePx4);
  ask(controller,
      {.estimate = {{1.1F, 2.2F, -3.3F}, {0.5F, 0, 1}, {0.5F, 0.5F, 0.5F, 0.5F}, {1, 2, 3}},
       .setpoint = {{1, 2, -3}, {0.1F, 0.2F, 0.3F}, {0.4F, 0.5F, 0.6F}},
       .yaw = 30 * kDegree,
       .yaw_rate = 0.25F},
      0);
  // (north, east, down) is (east, -down, -north) in the body's forward, left and up.
  std::vector<float> observation = {0.2F,  0.3F,        -0.1F, -0.2F, -0.7F, -0.4F, 0.5F, -0.6F,
                                    -0.4F, 0.2F,        -0.3F, -0.1F, 0,     1,     0,    0.5F,
                                    0,     -0.8660254F, 1,     -2,    -3,    -0.25F};
  const multirotor::Rules rules = rules_of();
  for (int i = 0; i < 4 * rules.action_history; ++i) {
    observation.push_back(rules.commands[i % 4].hover_action);
  }
  PolicyState state(untrained());
  std::vector<float> action(4);
  untrained().act(observation, action, state);
  std::vector<float> speeds;
  for (const int rotor : {0, 2, 3, 1}) {  // the Crazyflie's go clockwise from the front right
    const multirotor::CommandScale& scale = rules.commands[rotor];
    speeds.push_back(std::clamp(scale.middle + action[rotor] * scale.reach, 0.0F, 1.0F));
  }
  EXPECT_THAT(controller.motors, is_like(speeds));
}

TEST(MultirotorController, FindsTheDirectionOfAnyYaw) {
  const std::vector<float> on_heading = first_motors({});
  for (float size = 0.01F; size < 2e4F; size *= 1.1F) {
    for (const float yaw : {size, -size}) {
      const Estimate level = {.attitude = {std::cos(yaw / 2), 0, 0, std::sin(yaw / 2)}};
      ASSERT_THAT(first_motors({level, {}, yaw}), Pointwise(FloatNear(2e-6F), on_heading)) << yaw;
    }
  }
  EXPECT_THAT(first_motors({.yaw = 0.05F}), is_unlike(on_heading));
}

TEST(MultirotorController, LeavesAGivenYawWhereItIs) {
  CompiledController told_once = fresh();
  CompiledController told_always = fresh();
  told_once.set_heading(1, 0.5F);
  for (std::uint32_t time_us = 0; time_us < 20 * kPeriodUs; time_us += kPeriodUs) {
    told_once.update({}, {}, time_us);
    ask(told_always, {.yaw = 1, .yaw_rate = 0.5F}, time_us);
  }
  EXPECT_EQ(told_once.motors, told_always.motors);
}

TEST(MultirotorController, HoldsTheHeadingThatTheVehicleHadWhenYawBecameNan) {
  for (const float tilt : {0.0F, 0.7F, 2.5F}) {
    const auto spinning = [=](float t) { return facing(2 + 10 * t, tilt); };
    const auto is_free = [](float t) { return (t > 0.095F && t < 0.595F) || t > 0.695F; };
    expect_the_same(
        [&](float t) {
          return Asked{spinning(t), {}, is_free(t) ? kNan : -1, kNan};
        },
        [&](float t) {
          return Asked{spinning(t), {}, is_free(t) ? (t < 0.6F ? 3.0F : 9.0F) : -1};
        },
        0.8F);
  }
  const Estimate upside_down = {.attitude = {0, std::cos(0.4F), std::sin(0.4F), 0}};
  EXPECT_THAT(first_motors({upside_down, {}, kNan}),
              is_like(first_motors({upside_down, {}, 0.8F})));
}

TEST(MultirotorController, TurnsAHeldHeadingAtTheYawRateWithinItsLimit) {
  const float limit = rules_of().envelope.yaw_rate;
  for (const std::uint32_t step_us : {kPeriodUs, 1300U, 3 * kPeriodUs}) {
    for (const float rate : {0.5F * limit, -100 * limit}) {
      const float turning = std::max(rate, -limit);
      const auto lagging = [=](float t) { return facing(2 + 0.9F * turning * t); };
      expect_the_same(
          [&](float t) {
            return Asked{lagging(t), {}, kNan, rate};
          },
          [&](float t) {
            return Asked{lagging(t), {}, 2 + turning * t, turning};
          },
          3, step_us);
    }
  }
}

TEST(MultirotorController, WaitsAQuarterTurnAheadOfAVehicleThatDoesNotFollow) {
  // 1.58 is the first step past a quarter turn. It comes back as soon as the rate reverses.
  const auto rate = [](float t) { return t < 4.005F ? 1.0F : -1.0F; };
  const auto ahead = [](float t) { return std::min(t, 1.58F) - std::max(t - 4, 0.0F); };
  expect_the_same(
      [&](float t) {
        return Asked{{}, {}, kNan, rate(t)};
      },
      [&](float t) {
        return Asked{{}, {}, ahead(t), rate(t)};
      },
      5);
}

TEST(MultirotorController, TakesNanInVelocityAndAccelerationForZero) {
  EXPECT_EQ(first_motors({.setpoint = {{0.1F, 0, 0}, {kNan, 0.5F, -kNan}, {1, kNan, kNan}}}),
            first_motors({.setpoint = {{0.1F, 0, 0}, {0, 0.5F, 0}, {1, 0, 0}}}));
}

TEST(MultirotorController, GivesAFreeAxisTheIntegralOfItsVelocityErrorUpToALength) {
  // An error of 0.5 m/s for a second, which then reverses. The estimated position plays no part.
  const auto moving = [](float t, const Vector& position) {
    const float sign = t < 1.005F ? 1 : -1;
    return Estimate{position, {0.3F * sign + 0.25F, 0.1F, -0.4F * sign}};
  };
  const auto free = [&](float t) {
    return Asked{moving(t, {50 * t, 0.3F, -7}), {{kNan, 0, kNan}, {0.25F, 0, kNan}}};
  };
  const auto given = [&](float t) {
    const float gathered = std::min(0.5F * t, 0.1F) - 0.5F * std::clamp(t - 1, 0.0F, 0.4F);
    return Asked{moving(t, {0.6F * gathered, 0.3F, -0.8F * gathered}), {{}, {0.25F, 0, 0}}};
  };
  expect_the_same(free, given, 1.5F);
  expect_the_same(free, given, 1, 2500);
}

TEST(MultirotorController, ForgetsTheIntegralOnceTheAxisHasAPosition) {
  const Vector velocity = {0.1F, 0, 0};
  const auto is_given = [](float t) { return t > 0.495F && t < 0.505F; };
  expect_the_same(
      [&](float t) {
        return Asked{{{}, velocity}, {is_given(t) ? Vector{} : kFree}};
      },
      [&](float t) {
        return Asked{{{0.1F * (t < 0.495F ? t : t - 0.5F), 0, 0}, velocity}};
      },
      1);
}

TEST(MultirotorController, LimitsEachInputAndSaysSo) {
  const multirotor::Rules rules = rules_of();
  const auto along = [](float size) { return Vector{size * 2 / 7, size * -3 / 7, size * 6 / 7}; };
  struct Limit {
    unsigned bit;
    float size;
    std::function<Asked(float)> asked;
  };
  const float speed = rules.envelope.speed;
  const std::vector<Limit> limits = {
      {kStatusPositionError, rules.position_error_clip,
       [&](float size) { return Asked{.setpoint = {along(size)}}; }},
      {kStatusVelocityError, rules.velocity_error_clip,
       [&](float size) { return Asked{{.velocity = along(size)}}; }},
      {kStatusSpeed, speed,
       [&](float size) {
         return Asked{{.velocity = along(speed)}, {.velocity = along(size)}};
       }},
      {kStatusAcceleration, rules.envelope.acceleration,
       [&](float size) { return Asked{.setpoint = {.acceleration = along(size)}}; }},
      {kStatusYawRate, rules.envelope.yaw_rate,
       [](float size) { return Asked{.yaw_rate = -size}; }},
      {kStatusBodyRate, rules.max_body_rate, [](float size) {
         return Asked{{.body_rate = {0, -size, 1}}};
       }}};
  for (const Limit& limit : limits) {
    SCOPED_TRACE(limit.bit);
    CompiledController controller = fresh();
    for (const float factor : {0.99F, 1.01F, 1e25F, 0.99F}) {
      ask(controller, limit.asked(factor * limit.size), 0);
      EXPECT_EQ(controller.status() & ~kStatusSaturated, factor > 1 ? limit.bit : 0);
    }
    const std::vector<float> at_the_limit = first_motors(limit.asked(limit.size));
    EXPECT_THAT(first_motors(limit.asked(1.5F * limit.size)), is_like(at_the_limit));
    EXPECT_THAT(first_motors(limit.asked(1e25F)), is_like(at_the_limit));
    EXPECT_THAT(first_motors(limit.asked(0.9F * limit.size)), is_unlike(at_the_limit));
  }
}

TEST(MultirotorController, ReportsATiltBeyondThoseOfTheStarts) {
  const Parameters env = {{"flip_degrees", 50.0}, {"agility", 1.0}};
  CompiledController controller{Policy(untrained_policy("multirotor", env))};
  for (const float beyond : {-0.01F, 0.01F}) {
    ask(controller, {facing(1, 50 * kDegree + beyond)}, 0);
    EXPECT_EQ(controller.status() & ~kStatusSaturated, beyond > 0 ? kStatusTilt : 0);
  }
}

TEST(MultirotorController, ReportsSaturatedMotorsAndKeepsThemInRange) {
  const multirotor::CommandScale scale = rules_of().commands[2];
  for (const float action : {-0.999F, 0.0F, 0.999F}) {
    PolicyData data = untrained().data();
    put_dense(data, "output", std::vector<float>(std::size_t{4} * 8),
              {0, 0, std::atanh(action), 0});
    CompiledController controller{Policy(data)};
    EXPECT_EQ(controller.status(), 0);
    ask(controller, {}, 0);
    EXPECT_EQ(controller.status(), action == 0 ? 0 : kStatusSaturated);
    EXPECT_NEAR(controller.motors[2], std::min(scale.middle + action * scale.reach, 1.0F), 1e-6);
  }
}

/// Half a second into a flight by velocity and yaw rate.
CompiledController under_way(CompiledController controller = fresh()) {
  for (std::uint32_t time_us = 0; time_us <= 50 * kPeriodUs; time_us += kPeriodUs) {
    ask(controller, {{.velocity = {9, 0, 0}}, {kFree}, kNan, 0.5F}, time_us);
  }
  return controller;
}

TEST(MultirotorController, IdlesAndThenStartsAfresh) {
  CompiledController controller = under_way();
  ASSERT_NE(controller.status(), 0);
  EXPECT_EQ(controller.set_idle(true), 0);
  const std::vector<float> idle(4, 0.3F * rules_of().airframe.rotors[0].hover_speed);
  for (const std::uint32_t period : {51, 1000, 52}) {  // A jump of the clock does not end it.
    ask(controller, {facing(1, 2), {{9, 9, 9}}, kNan}, period * kPeriodUs);
    EXPECT_THAT(controller.motors, is_like(idle));
    EXPECT_EQ(controller.status(), 0);
  }
  EXPECT_EQ(controller.update({.position = kFree}, {}, 0), 1);

  EXPECT_EQ(controller.set_idle(false), 0);
  const Asked carried_elsewhere = {facing(-2), {kFree}, kNan};
  ask(controller, carried_elsewhere, 53 * kPeriodUs);
  EXPECT_EQ(controller.motors, first_motors(carried_elsewhere));
}

TEST(MultirotorController, StartsAfreshAfterAJumpOfTheClockButKeepsWhatItWasTold) {
  for (const float yaw : {1.0F, kNan}) {
    CompiledController controller = under_way();
    controller.set_heading(yaw, 0.5F);
    controller.update(facing(-2), {kFree}, 500 * kPeriodUs);
    EXPECT_EQ(controller.motors, first_motors({facing(-2), {kFree}, yaw, 0.5F}));
  }
}

TEST(MultirotorController, AResetClearsHeadingIdleAndStatus) {
  CompiledController controller = under_way();
  controller.set_idle(true);
  controller.reset();
  EXPECT_EQ(controller.status(), 0);
  controller.update(facing(1), {kFree}, 0);
  EXPECT_EQ(controller.motors, first_motors({facing(1), {}, 0, 0}));
}

TEST(MultirotorController, RefusesBadInputAndChangesNothingEvenUnderFastMath) {
  for (const char* flags : {"-O1", "-O2 -march=native -ffast-math"}) {
    CompiledController controller = under_way(CompiledController(untrained(), flags));
    EXPECT_THAT(controller.motors, is_like(under_way().motors));
    const CompiledController before = controller;
    for (const float bad : {kInfinity, -kInfinity, 3e38F, kNan}) {
      const int error = std::isfinite(bad) ? 2 : 1;
      EXPECT_EQ(controller.update({.position = {bad, 0, 0}}, {kFree}, 0), error);
      EXPECT_EQ(controller.update({.velocity = {0, bad, 0}}, {}, 0), error);
      EXPECT_EQ(controller.update({.attitude = {1, 0, 0, bad}}, {}, 0), error);
      EXPECT_EQ(controller.update({.body_rate = {0, 0, bad}}, {}, 0), error);
      if (std::isnan(bad)) continue;
      EXPECT_EQ(controller.update({}, {.position = {kNan, 0, bad}}, 0), error);
      EXPECT_EQ(controller.update({}, {.velocity = {bad, kNan, 0}}, 0), error);
      EXPECT_EQ(controller.update({}, {.acceleration = {kNan, 0, bad}}, 0), error);
      EXPECT_EQ(controller.set_heading(bad, kNan), error);
      EXPECT_EQ(controller.set_heading(kNan, bad), error);
    }
    EXPECT_EQ(controller.set_heading(1.1e6F, 0), 2);
    EXPECT_EQ(controller.update({.attitude = {0, 0, 0, 0}}, {}, 0), 4);
    EXPECT_EQ(controller.reset(2), 5);
    EXPECT_EQ(controller.storage, before.storage);
    EXPECT_EQ(controller.motors, before.motors);
  }
}

}  // namespace
}  // namespace alula
