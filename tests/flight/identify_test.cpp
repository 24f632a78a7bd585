// The stages around the fit, on figures and logs that are made up. test_identify.py runs them all.

#include "alula/identify.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "alula/errors.h"
#include "flight/identify/stages.h"

namespace alula::identification {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::ThrowsMessage;
using Steps = std::vector<std::int64_t>;

/// Front right, back right, back left, front left.
Rotors x500_rotors() { return read_partial_airframe("x500").rotors; }

/// With the X500's rotors in this order and at another scale. Each motor's command is its number.
flight::FlightLog log_of(const std::vector<int>& order) {
  flight::FlightLog log;
  log.name = "a.ulg";
  log.motors = {.width = 4, .times = {0, 1}, .values = {0, 1, 2, 3, 0, 1, 2, 3}};
  for (const int index : order) {
    Rotor& rotor = log.rotors.emplace_back(x500_rotors()[index]);
    rotor.position = {rotor.position[0] * 5, rotor.position[1] * 8, 0};
  }
  return log;
}

Texts warnings_on(flight::FlightLog& log, const Rotors& given = x500_rotors()) {
  Texts warnings;
  settle_rotors(given, {&log, 1}, warnings);
  return warnings;
}

TEST(IdentifyRotors, ThoseThatAgreeButForScaleGetNoWarning) {
  flight::FlightLog log = log_of({0, 1, 2, 3});
  EXPECT_THAT(warnings_on(log), IsEmpty());
  EXPECT_THAT(log.motors.values, ElementsAre(0, 1, 2, 3, 0, 1, 2, 3));
}

TEST(IdentifyRotors, MotorsInAnotherOrderAreMatchedByPosition) {
  flight::FlightLog log = log_of({0, 2, 3, 1});  // PX4's
  EXPECT_THAT(warnings_on(log), ElementsAre(HasSubstr("its motors 0, 3, 1, 2")));
  EXPECT_THAT(log.motors.values, ElementsAre(0, 3, 1, 2, 0, 3, 1, 2));
}

TEST(IdentifyRotors, OtherDirectionsAndPlacesAreSaid) {
  flight::FlightLog log = log_of({0, 1, 2, 3});
  for (const int index : {1, 2}) log.rotors[index].spin *= -1;
  EXPECT_THAT(warnings_on(log), ElementsAre(HasSubstr("for rotors 1 and 2")));

  log = log_of({0, 0, 2, 2});
  EXPECT_THAT(warnings_on(log), ElementsAre(HasSubstr("other places")));
  EXPECT_THAT(log.motors.values, ElementsAre(0, 1, 2, 3, 0, 1, 2, 3));
}

TEST(IdentifyRotors, CoaxialOnesAreToldApartBySpin) {
  Rotors given;
  for (const float forward : {1.0F, -1.0F}) {
    for (const float spin : {1.0F, -1.0F})
      given.add() = {.position = {forward, 0, 0}, .spin = spin};
  }
  flight::FlightLog log = log_of({});
  log.rotors = {given[1], given[0], given[2], given[3]};
  EXPECT_THAT(warnings_on(log, given), ElementsAre(HasSubstr("its motors 1, 0, 2, 3")));
}

TEST(IdentifyRotors, WithoutGivenOnesTheFirstLogThatHasSomeServes) {
  std::vector logs = {log_of({}), log_of({0, 2, 3, 1}), log_of({0, 1, 2, 3})};
  Texts warnings;
  const Rotors rotors = settle_rotors({}, logs, warnings);
  ASSERT_EQ(rotors.size(), 4U);
  EXPECT_EQ(rotors[1].position, logs[1].rotors[1].position);
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("up to 1.64 m"), HasSubstr("motors 0, 2, 3, 1")));

  flight::FlightLog lopsided = log_of({0, 0, 3, 3});
  EXPECT_THAT([&] { warnings_on(lopsided, {}); },
              ThrowsMessage<ConfigError>(HasSubstr("nothing can hover")));
}

TEST(IdentifyFigures, TheLogsComeFirstThenTheGivenOnesAndEachReasonOnce) {
  flight::Fit fit;
  fit.figures = {{"lag_up", "s", {0.0312345}, {0.001234}, ""},
                 {"inertia_z", "kg m²", {}, {}, "turn"},
                 {"delay", "s", {}, {}, "log faster"},
                 {"torque_ratio", "m", {}, {}, "turn"}};
  Identification result;
  result.figures = merge_figures(fit, read_partial_airframe("x500").figures);
  EXPECT_EQ(result.figures[0].source, "log");
  EXPECT_EQ(values_in_words(result.figures[0]), "0.03123 ± 0.0012");
  EXPECT_EQ(result.figures[1].source, "airframe");
  EXPECT_THAT(result.figures[1].values, ElementsAre(0.04));
  EXPECT_EQ(result.figures[2].source, "none");
  EXPECT_THAT(reasons_in_words(result), ElementsAre(HasSubstr("inertia_z and torque_ratio: turn"),
                                                    HasSubstr("delay: log faster")));
}

TEST(IdentifyFigures, ParametersOnlyWidenWhatTheTaskTrainsFor) {
  const auto parameters = [](std::vector<double> delay, std::vector<double> noise) {
    Identification result;
    result.figures = {{.name = "delay", .values = std::move(delay)},
                      {.name = "gyro_noise", .values = std::move(noise)}};
    return measured_parameters(result);
  };
  EXPECT_EQ(parameters({0.044}, {0.0812}),
            (Parameters{{"delay_steps", Steps{0, 6}}, {"body_rate_noise", 0.081}}));
  EXPECT_EQ(parameters({0.145}, {}), (Parameters{{"delay_steps", Steps{0, 15}}}));
  EXPECT_THAT(parameters({0.024}, {0.03}), IsEmpty());
  EXPECT_THAT(parameters({}, {}), IsEmpty());
}

TEST(Identify, RefusesBadArgumentsWithTheLibrarysErrors) {
  EXPECT_THROW(identify({}, "x500", "unwritten.toml"), ConfigError);
  EXPECT_THROW(identify({"no-such-log.csv"}, "x500", "unwritten.toml"), FileError);
}

}  // namespace
}  // namespace alula::identification
