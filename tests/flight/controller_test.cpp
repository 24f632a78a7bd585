#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <complex>

#include "alula/evaluate.h"
#include "flight/compiled_controller.h"
#include "flight/quadrotor/parameters.h"
#include "flight/vehicles.h"
#include "tasks/registry.h"
#include "tasks/rig.h"

namespace alula {
namespace {

using testing::FloatNear;
using testing::Not;
using testing::Pointwise;

PolicyData untrained(const Parameters& env = {}) { return untrained_policy("quadrotor", env); }

CompiledController fresh_controller() {
  static const CompiledController controller{Policy(untrained())};
  return controller;
}

/// Something different in each period.
Estimate estimate_in(int period) {
  const float wave = std::sin(static_cast<float>(period) * 2);
  return {.position = {0.3F * wave, 0.1F, -0.2F}, .body_rate = {wave, 0.5F, -wave}};
}

/// What a flight controller would have of vehicle `i`, sensor noise included.
void sense(const Rig& rig, const Vehicles& vehicles, std::size_t i, Estimate& estimate,
           Setpoint& setpoint) {
  namespace layout = quadrotor_observation;
  const QuadrotorState state = vehicles[i];
  const float* seen = &rig.out.observation[i * rig.env->spec().observation_size];
  setpoint = {state.reference_position, state.reference_velocity, state.reference_acceleration};
  estimate.attitude = state.quaternion;
  for (int axis = 0; axis < 3; ++axis) {
    estimate.position[axis] = setpoint.position[axis] + seen[layout::kPositionError + axis];
    estimate.velocity[axis] = setpoint.velocity[axis] + seen[layout::kVelocityError + axis];
    estimate.body_rate[axis] = seen[layout::kBodyRate + axis];
  }
}

/// Flies short episodes with the policy itself, and expects the same of the controller, whose
/// motor i is the airframe's `order[i]`. The clock jitters by 15% of a period, and wraps.
void expect_the_simulators_actions(Parameters parameters, int frame,
                                   const std::vector<int>& order) {
  parameters.insert({{"episode_seconds", 0.1}, {"max_body_rate", 1000.0}});
  const Policy policy(untrained(parameters));
  CompiledController controller(policy);
  // Starts too gentle, and episodes too short, to reach any of the controller's limits.
  parameters.insert(
      {{"start_position", 0.1}, {"start_velocity", 0.3}, {"start_angle_degrees", 5.0}});
  Rig rig("quadrotor", 1, parameters, 3);
  const Vehicles vehicles(*rig.env);
  PolicyState state(policy);
  std::vector<float> action(order.size());
  Random jitter;
  const double period_us = 1e6 / rig.env->spec().control_rate_hz;
  for (int step = 0; step < 100; ++step) {
    if (step == 0 || rig.out.has_ended(0)) {
      state.reset();
      controller.reset(frame);
    }
    Estimate estimate;
    Setpoint setpoint;
    sense(rig, vehicles, 0, estimate, setpoint);
    if (frame == kFramePx4) turn_to_px4(estimate, setpoint);
    const auto time =
        static_cast<std::uint32_t>(period_us * (1.0 + step + jitter.uniform(-0.15F, 0.15F)));
    ASSERT_EQ(controller.update(estimate, setpoint, kJustBeforeWrap + time), 0);
    policy.act(rig.out.observation, action, state);
    for (std::size_t i = 0; i < order.size(); ++i) {
      ASSERT_NEAR(controller.motors[i], (action[order[i]] + 1) / 2, 1e-5) << "step " << step;
    }
    rig.out.step(*rig.env, action);
  }
}

TEST(Controller, ObservesAsTheSimulatorDoes) {
  expect_the_simulators_actions({}, kFrameFlu, {0, 1, 2, 3});
}

TEST(Controller, FindsPx4sMotorsByTheirPlace) {
  // Front left, back left, back right, front right.
  expect_the_simulators_actions(ring_of_rotors(4, 0.7), kFramePx4, {3, 1, 0, 2});
}

TEST(Controller, TakesAnyRotorCountHistoryAndRate) {
  Parameters parameters = ring_of_rotors(6, 0.2);
  parameters.insert({{"action_history", 0.0}, {"control_rate_hz", 300.0}});
  expect_the_simulators_actions(parameters, kFramePx4, {0, 1, 2, 3, 4, 5});
}

TEST(Controller, AdvancesAtTheTrainingRateHoweverFastItIsCalled) {
  for (const int calls_per_period : {2, 5, 40}) {
    CompiledController slow = fresh_controller();
    CompiledController fast = fresh_controller();
    Random jitter;
    for (int call = 0; call < 300 * calls_per_period; ++call) {
      const int period = call / calls_per_period;
      const float place = 1 + static_cast<float>(call) + jitter.uniform(-0.1F, 0.1F);
      const auto time =
          static_cast<std::uint32_t>(place * kPeriodUs / static_cast<float>(calls_per_period));
      if (call % calls_per_period == 0) slow.update(estimate_in(period), {}, period * kPeriodUs);
      fast.update(estimate_in(period), {}, kJustBeforeWrap + time);
      ASSERT_THAT(fast.motors, Pointwise(FloatNear(1e-4F), slow.motors)) << "call " << call;
    }
  }
}

TEST(Controller, KeepsTheTrainingRateWhenCalledAtNoMultipleOfIt) {
  CompiledController controller = fresh_controller();
  int periods = 0;
  for (std::uint32_t call = 0; call <= 1000; ++call) {  // 3.7 s
    // The same input gives another output only if history or memory have advanced.
    CompiledController before = controller;
    if (call > 0) before.update(estimate_in(static_cast<int>(call)), {}, (call - 1) * 3700);
    controller.update(estimate_in(static_cast<int>(call)), {}, call * 3700);
    if (call > 0 && controller.motors != before.motors) ++periods;
  }
  EXPECT_EQ(periods, 370);
}

TEST(Controller, CountsAHeldCommandOnceForEachMissedPeriod) {
  const Policy policy(untrained());
  PolicyState state(policy);
  const float hover = make_task("quadrotor", 1)->spec().rest_action[0];
  std::vector<float> observation(21, 0);
  observation[9] = observation[13] = observation[17] = 1;
  observation.resize(37, hover);
  std::vector<float> action(4);
  policy.act(observation, action, state);
  for (std::size_t i = 0; i < 12; ++i) observation[21 + i] = action[i % 4];
  policy.act(observation, action, state);

  CompiledController controller = fresh_controller();
  controller.update({}, {}, 0);
  controller.update({}, {}, 3 * kPeriodUs);
  for (float& value : action) value = (value + 1) / 2;
  EXPECT_THAT(controller.motors, Pointwise(FloatNear(1e-5F), action));
}

TEST(Controller, RestartsAfterAJumpOfTheClockButNotAfterAGlitch) {
  CompiledController first_call = fresh_controller();
  first_call.update({}, {}, 0);
  CompiledController running = fresh_controller();
  for (std::uint32_t period = 0; period <= 100; ++period)
    running.update({}, {}, period * kPeriodUs);
  ASSERT_THAT(running.motors, Not(Pointwise(FloatNear(1e-3F), first_call.motors)));

  const auto motors_at = [&](std::uint32_t time_us) {
    CompiledController controller = running;
    EXPECT_EQ(controller.update({}, {}, time_us), 0);
    return controller.motors;
  };
  EXPECT_EQ(motors_at(126 * kPeriodUs), first_call.motors);
  EXPECT_EQ(motors_at(74 * kPeriodUs), first_call.motors);
  EXPECT_NE(motors_at(124 * kPeriodUs), first_call.motors);
  EXPECT_EQ(motors_at(100 * kPeriodUs), running.motors);
  EXPECT_EQ(motors_at(98 * kPeriodUs), running.motors);
}

TEST(Controller, RefusesBadInputAndChangesNothing) {
  CompiledController controller = fresh_controller();
  controller.update({}, {}, 0);
  const CompiledController before = controller;

  EXPECT_EQ(controller.update({.position = {0, 0, kInfinity}}, {}, kPeriodUs), 1);
  EXPECT_EQ(controller.update({.velocity = {kNan, 0, 0}}, {}, kPeriodUs), 1);
  EXPECT_EQ(controller.update({.attitude = {1, 0, 0, kNan}}, {}, kPeriodUs), 1);
  EXPECT_EQ(controller.update({.body_rate = {0, -kInfinity, 0}}, {}, kPeriodUs), 1);
  EXPECT_EQ(controller.update({}, {.position = {kNan, 0, 0}}, kPeriodUs), 1);
  EXPECT_EQ(controller.update({}, {.velocity = {0, kNan, 0}}, kPeriodUs), 1);
  EXPECT_EQ(controller.update({}, {.acceleration = {0, 0, kNan}}, kPeriodUs), 1);
  EXPECT_EQ(controller.update({.position = {3e38F, 0, 0}}, {.position = {-3e38F, 0, 0}}, 1), 2);
  EXPECT_EQ(controller.update({.attitude = {0, 0, 0, 0}}, {}, kPeriodUs), 4);
  EXPECT_EQ(controller.update({.attitude = {1e25F, 0, 0, 0}}, {}, kPeriodUs), 4);
  EXPECT_EQ(controller.reset(2), 5);
  EXPECT_EQ(controller.storage, before.storage);
  EXPECT_EQ(controller.motors, before.motors);
}

TEST(Controller, ClipsToTheTrainedRangeAndNormalisesTheAttitude) {
  const auto motors_for = [](const Estimate& estimate, const Setpoint& setpoint) {
    CompiledController controller = fresh_controller();
    EXPECT_EQ(controller.update(estimate, setpoint, 0), 0);
    return controller.motors;
  };
  EXPECT_EQ(motors_for({}, {.position = {0, -1e20F, 100}}),
            motors_for({}, {.position = {0, -0.38F, 0.38F}}));
  EXPECT_THAT(motors_for({.velocity = {5, -5, 0}}, {}),
              Pointwise(FloatNear(1e-5F), motors_for({.velocity = {1.06066F, -1.06066F, 0}}, {})));
  EXPECT_NE(motors_for({}, {.position = {0.37F, 0, 0}}),
            motors_for({}, {.position = {0.38F, 0, 0}}));
  EXPECT_EQ(motors_for({.velocity = {0, 0, 50}}, {}), motors_for({.velocity = {0, 0, 1.5F}}, {}));
  EXPECT_NE(motors_for({.velocity = {0, 0, 1.49F}}, {}), motors_for({.velocity = {0, 0, 50}}, {}));
  EXPECT_EQ(motors_for({}, {.acceleration = {2, 1, 5}}),
            motors_for({}, {.acceleration = {9, 9, 0}}));
  EXPECT_THAT(motors_for({.attitude = {-0.63F, 0, -0.84F, 0}}, {}),
              Pointwise(FloatNear(1e-6F), motors_for({.attitude = {0.6F, 0, 0.8F, 0}}, {})));
}

TEST(Controller, LimitsFollowTheStartsAndNotWhatCountsAsACrash) {
  CompiledController lenient(Policy(untrained({{"max_position_error", 100.0}})));
  CompiledController strict = fresh_controller();
  for (CompiledController* each : {&lenient, &strict})
    each->update({.position = {20, 0, 0}}, {}, 0);
  EXPECT_EQ(lenient.motors, strict.motors);
}

TEST(Controller, SeesALargeHeadingErrorAsThirtyDegreesAndAllElseAsTheBodyDoes) {
  // A tilted, moving vehicle and its setpoint, turned about z as a whole.
  const auto motors_at = [](float degrees, float tilt) {
    const std::complex<float> half = std::polar(1.0F, degrees * kDegree / 2);
    const auto turned = [&](float x, float y, float z) {
      const std::complex<float> level = half * half * std::complex(x, y);
      return std::array{level.real(), level.imag(), z};
    };
    const std::complex<float> wz = half * std::cos(tilt / 2);
    const std::complex<float> xy = half * std::polar(std::sin(tilt / 2), 1.0F);
    CompiledController controller = fresh_controller();
    EXPECT_EQ(controller.update({turned(0.2F, -3, 0.1F),
                                 turned(4, 0.5F, -0.3F),
                                 {wz.real(), xy.real(), xy.imag(), wz.imag()},
                                 {1, -2, 0.5F}},
                                {.acceleration = turned(0.4F, 3, 0)}, 0),
              0);
    return controller.motors;
  };
  for (const float tilt : {0.0F, 0.8F, 2.8F}) {
    for (const float degrees : {31.0F, 90.0F, 179.0F, -100.0F, 200.0F, 400.0F}) {
      const float limit = std::copysign(30.0F, std::sin(degrees * kDegree));
      EXPECT_THAT(motors_at(degrees, tilt), Pointwise(FloatNear(1e-5F), motors_at(limit, tilt)));
    }
    EXPECT_THAT(motors_at(28, tilt), Not(Pointwise(FloatNear(1e-4F), motors_at(30, tilt))));
  }
  CompiledController upside_down = fresh_controller();
  EXPECT_EQ(upside_down.update({.attitude = {0, 1, 0, 0}}, {}, 0), 0);
}

TEST(Controller, IsLeftOutWhereItCouldNotBuildTheObservation) {
  const Scratch folder;
  PolicyData data = untrained();
  EXPECT_TRUE(export_c(Policy(data), folder.path()).has_controller);
  data.sees_privileged = true;
  EXPECT_FALSE(export_c(Policy(data), folder.path()).has_controller);
  data.sees_privileged = false;
  data.env["action_history"] = 2.0;
  EXPECT_FALSE(export_c(Policy(data), folder.path()).has_controller);
}

constexpr int kEpisodes = 64;

struct Flights {
  double rms_error = 0;
  int crashes = 0;
};

/// Stored policies, trained with seed 1: the PPO preset, and the GRU of examples/distillation.
class TrainedController : public testing::TestWithParam<std::string> {
 protected:
  Flights fly_closed_loop(const Parameters& changes, int frame) const;

  const Policy policy_ =
      Policy::load(ALULA_TESTS_DIR "/samples/quadrotor-" + GetParam() + ".safetensors");
  const CompiledController compiled_{policy_};
};

INSTANTIATE_TEST_SUITE_P(Each, TrainedController, testing::Values("ppo", "student"));

/// One episode each of kEpisodes vehicles, with the controller called at every simulated step.
Flights TrainedController::fly_closed_loop(const Parameters& changes, int frame) const {
  const PolicyData& data = policy_.data();
  Rig rig(data.task, kEpisodes, overlay(data.env, changes));
  const Vehicles vehicles(*rig.env);
  std::vector<CompiledController> controllers(kEpisodes, compiled_);
  for (CompiledController& controller : controllers) controller.reset(frame);
  const std::array<int, 4> order = motor_order(frame);

  Flights flights;
  std::vector<bool> has_ended(kEpisodes);
  std::vector<float> actions(std::size_t{4} * kEpisodes);
  const auto step_us = static_cast<std::uint32_t>(1e6 / rig.env->spec().control_rate_hz);
  for (std::uint32_t time = 0; has_ended != std::vector(kEpisodes, true); time += step_us) {
    for (int i = 0; i < kEpisodes; ++i) {
      Estimate estimate;
      Setpoint setpoint;
      sense(rig, vehicles, i, estimate, setpoint);
      if (frame == kFramePx4) turn_to_px4(estimate, setpoint);
      controllers[i].update(estimate, setpoint, kJustBeforeWrap + time);
      for (int motor = 0; motor < 4; ++motor) {
        actions[4 * i + motor] = 2 * controllers[i].motors[order[motor]] - 1;
      }
    }
    rig.out.step(*rig.env, actions);
    for (std::size_t i = 0; i < kEpisodes; ++i) {
      if (has_ended[i] || !rig.out.has_ended(i)) continue;
      has_ended[i] = true;
      flights.crashes += rig.out.terminated[i];
      if (rig.out.terminated[i] == 0) flights.rms_error += std::pow(rig.out.metrics[2 * i], 2);
    }
  }
  flights.rms_error = std::sqrt(flights.rms_error / (kEpisodes - flights.crashes));
  return flights;
}

TEST_P(TrainedController, FliesTheSimulatorAsWellAsTheTrainerDoes) {
  const PolicyData& data = policy_.data();
  const Evaluation trainer =
      evaluate(policy_, *make_task(data.task, kEpisodes, data.env), kEpisodes, 1);
  const double trainer_error = trainer.metrics.at("rms_error_m");
  ASSERT_LT(trainer_error, 0.1);

  // The same delays in seconds: up to 10 ms.
  const Parameters at_500_hz = {{"control_rate_hz", 500.0}, {"delay_steps", std::vector{0.0, 5.0}}};
  for (const Parameters& changes : {Parameters{}, at_500_hz}) {
    for (const int frame : {kFrameFlu, kFramePx4}) {
      const Flights flights = fly_closed_loop(changes, frame);
      fmt::print("{} Hz, {}: error {:.4f} m and {} crashes; the trainer's {:.4f} m and {}\n",
                 changes.empty() ? 100 : 500, frame == kFramePx4 ? "PX4" : "FLU", flights.rms_error,
                 flights.crashes, trainer_error, trainer.terminated_share * kEpisodes);
      EXPECT_LE(flights.rms_error, 1.2 * trainer_error);
      EXPECT_LE(flights.crashes, trainer.terminated_share * kEpisodes + 1);
    }
  }
}

TEST_P(TrainedController, ReachesASetpointFarOutsideTheTrainedRange) {
  const Parameters far_away = {{"path", std::string("hover")},
                               {"start_position", 5.0},
                               {"max_position_error", 20.0},
                               {"episode_seconds", 15.0},
                               {"settle_seconds", 13.0}};
  const Flights flights = fly_closed_loop(far_away, kFrameFlu);
  fmt::print("error {:.4f} m and {} crashes\n", flights.rms_error, flights.crashes);
  EXPECT_LE(flights.rms_error, 0.1);
  EXPECT_LE(flights.crashes, 1);
}

struct Recovery {
  float height_lost = 0;
  float distance = 0;  // from the setpoint at the end, as is the next
  float heading = 0;
};

/// Takes over the nominal vehicle at its setpoint, level, and flies it for ten seconds.
Recovery take_over(CompiledController controller, int frame, float heading, float speed,
                   float course) {
  Parameters calm = {{"path", std::string("hover")}, {"max_position_error", 20.0}};
  calm["episode_seconds"] = 20.0;
  for (const char* key : {"start_position", "start_velocity", "start_body_rate",
                          "start_angle_degrees", "wind", "delay_steps"}) {
    calm[key] = 0.0;
  }
  for (const char* key : {"mass_scale", "inertia_scale", "thrust_scale", "lag_scale"}) {
    calm[key] = 1.0;
  }
  Rig rig("quadrotor", 1, calm);
  const Vehicles vehicles(*rig.env);
  rig.at("quaternion", 0, 0) = std::cos(heading / 2);
  rig.at("quaternion", 0, 3) = std::sin(heading / 2);
  rig.at("velocity", 0, 0) = speed * std::cos(course);
  rig.at("velocity", 0, 1) = speed * std::sin(course);
  controller.reset(frame);

  Recovery recovery;
  for (std::uint32_t step = 0; step < 1000; ++step) {
    const QuadrotorState state = vehicles[0];
    Estimate estimate{state.position, state.velocity, state.quaternion, state.body_rate};
    Setpoint setpoint;
    if (frame == kFramePx4) turn_to_px4(estimate, setpoint);
    controller.update(estimate, setpoint, step * kPeriodUs);
    std::vector<float> action;
    for (const int motor : motor_order(frame)) action.push_back(2 * controller.motors[motor] - 1);
    rig.step(action);
    if (rig.out.has_ended(0)) return {20, 20, 20};
    const auto [x, y, z] = state.position;
    recovery = {std::max(recovery.height_lost, -z), std::hypot(x, y, z),
                2 * std::atan(std::abs(state.quaternion[3] / state.quaternion[0]))};
  }
  return recovery;
}

TEST_P(TrainedController, TakesOverAtAnyHeadingAndTurnsTheNoseAlongX) {
  for (const int frame : {kFrameFlu, kFramePx4}) {
    for (int degrees = 0; degrees < 360; degrees += 30) {
      const Recovery flown =
          take_over(compiled_, frame, static_cast<float>(degrees) * kDegree, 0, 0);
      EXPECT_LE(flown.height_lost, 0.5) << degrees;
      EXPECT_LE(flown.distance, 0.1) << degrees;
      EXPECT_LE(flown.heading, 15 * kDegree) << degrees;
    }
  }
}

TEST_P(TrainedController, StopsFromFiveMetresPerSecondOnAnyCourse) {
  for (int degrees = 0; degrees < 360; degrees += 45) {
    const Recovery flown =
        take_over(compiled_, kFrameFlu, 0, 5, static_cast<float>(degrees) * kDegree);
    EXPECT_LE(flown.height_lost, 0.5) << degrees;
    EXPECT_LE(flown.distance, 0.1) << degrees;
  }
}

}  // namespace
}  // namespace alula
