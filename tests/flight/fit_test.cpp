// The fit, on the logs of simulated_log.h, whose truth is known.

#include "flight/identify/fit.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <map>

#include "flight/simulated_log.h"

namespace alula::simulated {
namespace {

using flight::Figure;
using flight::Fit;
using flight::FlightLog;
using flight::Series;
using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

const Vehicle kQuadrotor;
const Vehicle kHexarotor{.rotor_count = 6};

const FlightLog& usual_log() {
  static const FlightLog log = log_of(kQuadrotor);
  return log;
}

Fit fit_of(const FlightLog& log, const Rotors& rotors = kQuadrotor.rotors(),
           std::optional<double> inertia_z = {}) {
  return flight::fit_airframe({&log, 1}, kQuadrotor.mass, rotors, inertia_z);
}

Figure figure(const Fit& fit, const std::string& name) {
  return *std::ranges::find(fit.figures, name, &Figure::name);
}

std::map<std::string, double> truth_of(const Vehicle& vehicle) {
  return {{"hover_command", vehicle.hover()},
          {"lag_up", vehicle.lag_up},
          {"lag_down", vehicle.lag_down},
          {"inertia_x", vehicle.inertia.x},
          {"inertia_y", vehicle.inertia.y},
          {"gyro_noise", kGyroNoise},
          {"accelerometer_noise", kAccelerometerNoise}};
}

void expect_measured(const Fit& fit, const std::string& name, double truth, double share) {
  const Figure found = figure(fit, name);
  ASSERT_EQ(found.reason, "") << name;
  EXPECT_NEAR(found.values.at(0), truth, share * truth) << name;
}

void expect_recovered(const Fit& fit, const Vehicle& vehicle) {
  for (const auto& [name, truth] : truth_of(vehicle)) {
    expect_measured(fit, name, truth, name == "hover_command" ? 0.02 : 0.08);
  }
  const double yaw_response = vehicle.torque_ratio / vehicle.inertia.z;
  expect_measured(fit, "torque_ratio", yaw_response * figure(fit, "inertia_z").values.at(0), 0.06);
}

void expect_open(const Fit& fit, std::initializer_list<const char*> names, const char* advice) {
  for (const char* name : names) {
    EXPECT_THAT(figure(fit, name).values, IsEmpty()) << name;
    EXPECT_THAT(figure(fit, name).reason, HasSubstr(advice)) << name;
  }
}

/// `is_kept` takes a sample's number and its time.
void thin_out(Series& series, const auto& is_kept) {
  Series kept{series.width, {}, {}};
  for (std::size_t i = 0; i < series.size(); ++i) {
    if (!is_kept(i, series.times[i])) continue;
    kept.times.push_back(series.times[i]);
    kept.values.insert(kept.values.end(), series.at(i), series.at(i) + series.width);
  }
  series = kept;
}

TEST(Fit, RecoversCurvesLagsAndDelaysOfFourAndSixRotors) {
  for (const Vehicle& vehicle :
       {kQuadrotor, kHexarotor, Vehicle{.curve = {0, 4, 3}, .lag_up = 0.1, .lag_down = 0.1},
        Vehicle{.curve = {1, -5, 16}, .lag_up = 0.03, .lag_down = 0.06, .delay = 0.012}}) {
    const Fit fit = fit_of(log_of(vehicle), vehicle.rotors());
    expect_recovered(fit, vehicle);
    EXPECT_NEAR(figure(fit, "delay").values.at(0), vehicle.delay, 0.002);
    EXPECT_NEAR(fit.airborne_seconds, 40, 1);
    const std::vector<double> c = figure(fit, "thrust_curve").values;
    for (const double share : {0.75, 1.0, 1.25}) {
      const double speed = share * vehicle.hover();
      EXPECT_NEAR(c.at(0) + speed * (c[1] + speed * c[2]), vehicle.thrust(speed),
                  0.04 * vehicle.thrust(vehicle.hover()));
    }
    EXPECT_THAT(fit.notes, Contains(HasSubstr("extrapolated")));
  }
}

TEST(Fit, ErrorsStayWithinUncertaintiesThatAreNotMuchWider) {
  constexpr unsigned kFlights = 8;
  std::map<std::string, double> squares;
  for (unsigned seed = 1; seed <= kFlights; ++seed) {
    const Fit fit = fit_of(log_of(kQuadrotor, {.seed = seed}));
    for (const auto& [name, truth] : truth_of(kQuadrotor)) {
      const Figure found = figure(fit, name);
      const double deviation = found.uncertainties.at(0);
      squares[name] += std::pow((found.values.at(0) - truth) / deviation, 2) / kFlights;
      EXPECT_LT(deviation, 0.12 * truth) << name;
    }
  }
  // Of eight normal errors, the mean square exceeds 2.5 once in a hundred times.
  for (const auto& [name, mean] : squares) EXPECT_LT(mean, 2.5) << name;
}

TEST(Fit, InertiaAboutZIsMeasuredInASpinAndElseGivenOrSaidToBeAssumed) {
  const Fit spun = fit_of(log_of(kQuadrotor, {.spin = 4}), kQuadrotor.rotors(), 0.015);
  expect_measured(spun, "inertia_z", kQuadrotor.inertia.z, 0.08);
  expect_measured(spun, "torque_ratio", kQuadrotor.torque_ratio, 0.08);

  const Fit given = fit_of(usual_log(), kQuadrotor.rotors(), kQuadrotor.inertia.z);
  expect_open(given, {"inertia_z"}, "while it spins");
  expect_measured(given, "torque_ratio", kQuadrotor.torque_ratio, 0.05);

  const Figure assumed = figure(fit_of(usual_log()), "inertia_z");
  EXPECT_THAT(assumed.reason, HasSubstr("flat body"));
  EXPECT_NEAR(assumed.values.at(0), kQuadrotor.inertia.x + kQuadrotor.inertia.y, 0.001);
  EXPECT_THAT(figure(fit_of(usual_log(), kQuadrotor.rotors(), 0.1), "inertia_z").reason,
              HasSubstr("the given one fits no body"));
}

TEST(Fit, AHoverTellsItsCommandAndWhatElseToFly) {
  const Fit fit = fit_of(log_of(kQuadrotor, {0, 0, 0, 0}));
  expect_measured(fit, "hover_command", kQuadrotor.hover(), 0.01);
  expect_open(fit, {"thrust_curve", "lag_up", "lag_down", "delay"}, "throttle pulses");
  expect_open(fit, {"inertia_x", "inertia_z"}, "rock it sharply left and right");
  expect_open(fit, {"inertia_y"}, "forward and back");
  expect_open(fit, {"torque_ratio"}, "turn it sharply");
}

TEST(Fit, AMissingManoeuvreCostsOnlyWhatRestsOnIt) {
  const Fit without_yaw = fit_of(log_of(kQuadrotor, {.yaw = 0}));
  expect_open(without_yaw, {"torque_ratio"}, "too little yaw");
  expect_measured(without_yaw, "inertia_x", kQuadrotor.inertia.x, 0.05);
  expect_open(fit_of(log_of(kQuadrotor, {.climb = 0})), {"thrust_curve", "inertia_x"}, "throttle");
}

TEST(Fit, ManoeuvresMayBeInSeveralLogsAndAUselessOneIsLeftOut) {
  std::vector logs = {log_of(kQuadrotor, {1, 0, 0, 1}), log_of(kQuadrotor, {0, 1, 1, 0}),
                      log_of(kQuadrotor, {.seconds_each = 0})};
  logs[2].name = "bench";
  const Fit fit = flight::fit_airframe(logs, kQuadrotor.mass, kQuadrotor.rotors());
  expect_recovered(fit, kQuadrotor);
  EXPECT_THAT(fit.notes, Contains(HasSubstr("Left out, since bench")));
}

TEST(Fit, LogsThatHoverAtDifferentCommandsAreNamed) {
  std::vector logs = {usual_log(), usual_log()};
  logs[1].name = "sagged";
  const auto notes = [&] {
    return flight::fit_airframe(logs, kQuadrotor.mass, kQuadrotor.rotors()).notes;
  };
  EXPECT_THAT(notes(), Not(Contains(HasSubstr("hovers at"))));
  for (float& command : logs[1].motors.values) command *= 1.08F;
  EXPECT_THAT(notes(), Contains(HasSubstr("but sagged at")));
}

TEST(Fit, TheGroundIsNoFlightHoweverLong) {
  const Fit standing = fit_of(log_of(kQuadrotor, {.seconds_each = 0, .seconds_on_ground = 20}));
  EXPECT_EQ(standing.airborne_seconds, 0);
  expect_open(standing, {"hover_command", "thrust_curve", "gyro_noise"}, "take off");

  const Fit late = fit_of(log_of(kQuadrotor, {.seconds_on_ground = 100}));
  EXPECT_NEAR(late.airborne_seconds, 40, 1);
  expect_recovered(late, kQuadrotor);
}

TEST(Fit, MotorsThatAreLoggedSlowlyWidenTheLagOrAreRefused) {
  FlightLog log = usual_log();
  const auto every_fifth = [](std::size_t sample, double) { return sample % 5 == 0; };
  thin_out(log.motors, every_fifth);
  const Fit fit = fit_of(log);
  const Figure lag = figure(fit, "lag_up");
  EXPECT_NEAR(lag.values.at(0), kQuadrotor.lag_up, 2 * lag.uncertainties.at(0));
  EXPECT_THAT(fit.notes, Contains(HasSubstr("logged so slowly")));

  thin_out(log.motors, every_fifth);
  log.advice = "set LOG_RATE";
  expect_open(fit_of(log), {"thrust_curve", "lag_up"}, "at only 10 Hz");
  expect_open(fit_of(log), {"inertia_x"}, log.advice.c_str());
}

TEST(Fit, DropoutsAndAKnockAreLeftOut) {
  FlightLog log = usual_log();
  log.accelerometer.values[3 * 4000] = 120;
  for (std::size_t sample = 4000; sample < 4040; ++sample) log.gyro.values[3 * sample] += 5;
  thin_out(log.motors, [](std::size_t, double time) { return std::fmod(time, 5) > 0.3; });
  thin_out(log.gyro, [](std::size_t, double time) { return std::fmod(time + 2, 7) > 0.06; });
  const Fit fit = fit_of(log);
  EXPECT_LT(fit.airborne_seconds, 35);
  expect_recovered(fit, kQuadrotor);
}

TEST(Fit, ALagThatDiffersBetweenManoeuvresIsSaidAndWidensItsUncertainty) {
  const std::vector logs = {log_of({.lag_up = 0.07, .lag_down = 0.07}, {1, 0, 0, 0}),
                            log_of(kQuadrotor, {0, 1, 1, 1})};
  const Fit fit = flight::fit_airframe(logs, kQuadrotor.mass, kQuadrotor.rotors());
  EXPECT_THAT(fit.notes, Contains(HasSubstr("in climbs")));
  EXPECT_GT(figure(fit, "lag_up").uncertainties.at(0), 0.01);
  EXPECT_THAT(fit_of(usual_log()).notes, Not(Contains(HasSubstr("in climbs"))));
}

TEST(Fit, NoiseIsFoundBehindASensorsLowPass) {
  // Each sample is held for three more, as if sampled fast after a filter.
  FlightLog log = usual_log();
  Series held{3, {}, {}};
  for (std::size_t i = 0; i < log.accelerometer.size(); ++i) {
    for (const double later : {0.0, 0.001, 0.002, 0.003}) {
      held.times.push_back(log.accelerometer.times[i] + later);
      held.values.insert(held.values.end(), log.accelerometer.at(i), log.accelerometer.at(i) + 3);
    }
  }
  log.accelerometer = held;
  expect_measured(fit_of(log), "accelerometer_noise", kAccelerometerNoise, 0.05);
}

TEST(Fit, AnyTwoRotorsInEachOthersPlaceAreNoticed) {
  for (const Vehicle& vehicle : {kQuadrotor, kHexarotor}) {
    const FlightLog log = log_of(vehicle);
    for (int other = 1; other < vehicle.rotor_count; ++other) {
      SCOPED_TRACE(testing::Message() << other << " of " << vehicle.rotor_count);
      Rotors rotors = vehicle.rotors();
      std::swap(rotors[0], rotors[other]);
      const Fit fit = fit_of(log, rotors);
      expect_open(fit, {"inertia_z", "torque_ratio"}, "order");
      // Among six, a swap may only leave the figures open, as above.
      EXPECT_TRUE(vehicle.rotor_count == 6 || !fit.contradiction.empty());
      for (const auto& [name, truth] : truth_of(vehicle)) {
        if (!figure(fit, name).values.empty()) expect_measured(fit, name, truth, 0.08);
      }
    }
  }
}

TEST(Fit, ReversedDirectionsAndMirroredPlacesAreNoticed) {
  Rotors reversed = kQuadrotor.rotors();
  Rotors mirrored = reversed;
  for (std::size_t r = 0; r < reversed.size(); ++r) {
    reversed[r].spin *= -1;
    mirrored[r].position[1] *= -1;
  }
  expect_open(fit_of(usual_log(), reversed), {"torque_ratio"}, "yaw goes against the commands");
  expect_open(fit_of(usual_log(), mirrored), {"inertia_x"}, "roll goes against the commands");
}

TEST(Fit, OtherUnitsAreNoticed) {
  FlightLog log = usual_log();
  for (float& rate : log.gyro.values) rate *= 57.3F;
  expect_open(fit_of(log), {"inertia_x", "inertia_y"}, "rad/s");

  log = usual_log();
  for (float& force : log.accelerometer.values) force /= 9.81F;
  expect_open(fit_of(log), {"hover_command", "thrust_curve"}, "+9.81");
}

}  // namespace
}  // namespace alula::simulated
