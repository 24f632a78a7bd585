// What the Crazyflie export refuses, and what it does to files that are already there.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <regex>

#include "flight/compiled_controller.h"
#include "flight/crazyflie_rotors.h"
#include "tasks/rig.h"

namespace alula {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::ThrowsMessage;

void expect_refusal(const PolicyData& data, const std::string& reason) {
  const Scratch folder;
  EXPECT_THAT(
      [&] { export_as(Policy(data), folder.path(), "crazyflie"); },
      ThrowsMessage<ConfigError>(AllOf(HasSubstr(reason), HasSubstr("`alula train multirotor"))));
  EXPECT_THAT(names_in(folder.path()), testing::IsEmpty());
}

TEST(CrazyflieExport, RefusesAnAirframeThatIsNoCrazyflie) {
  expect_refusal(untrained_policy("multirotor", ring_of_rotors(6, 0.2)), "has 6 rotors");
  expect_refusal(untrained_policy("multirotor", rotors_in_order(kShuffled, true)),
                 "front right rotor turns cw, and a Crazyflie's M1 turns ccw");
  Parameters plus = ring_of_rotors(4, 0);
  plus["airframe.rotors.2.position"] = std::vector{-0.04, 0.0, 0.0};
  expect_refusal(untrained_policy("multirotor", plus), "one rotor in each corner");
}

TEST(CrazyflieExport, RefusesAPolicyThatTheAppCannotRun) {
  expect_refusal(untrained_policy("quadrotor", {}), "its task is");
  expect_refusal(untrained_policy("multirotor", {{"control_rate_hz", 300.0}}),
                 "300 Hz does not divide");
  PolicyData data = untrained_policy("multirotor", {});
  data.sees_privileged = true;
  expect_refusal(data, "privileged");
  data.sees_privileged = false;
  data.env["action_history"] = 3.0;
  expect_refusal(data, "are not its task's");

  data = untrained_policy("multirotor", {{"control_rate_hz", 1000.0}});
  data.previous_action = false;
  data.weights = random_policy({.observations = 30, .actions = 4, .hidden = {150}}).weights;
  expect_refusal(data, "5100 multiply-adds, and at 1000 Hz there is time for 5000");
  data.env["control_rate_hz"] = data.control_rate_hz = 100;
  data.weights = random_policy({.observations = 30, .actions = 4, .hidden = {500}}).weights;
  expect_refusal(data, "17000 multiply-adds, and at 100 Hz there is time for 16000");
}

TEST(CrazyflieExport, ReplacesAnEarlierExportButKeepsTheUsersEdits) {
  const Scratch folder;
  export_as(Policy(untrained_policy("multirotor", {})), folder.path(), "crazyflie");
  const std::string config = read_file(folder / "app-config") + "CONFIG_PLATFORM_CF21BL=y\n";
  const std::string makefile = "CRAZYFLIE_BASE = ..\n" + read_file(folder / "Makefile");
  write_file(folder / "app-config", config);
  write_file(folder / "Makefile", makefile);
  write_file(folder / "policy.h",
             std::regex_replace(read_file(folder / "policy.h"), std::regex("\n"), "\r\n"));

  const Policy next(untrained_policy("multirotor", rotors_in_order(kShuffled)));
  EXPECT_THAT(export_as(next, folder.path(), "crazyflie"),
              testing::ElementsAre(folder / "policy.c", folder / "policy.h",
                                   folder / "alula_controller.c", folder / "Kbuild"));
  EXPECT_THAT(read_file(folder / "policy.h"), HasSubstr("ROTOR_OF_MOTOR {1, 3, 0, 2}"));
  EXPECT_EQ(read_file(folder / "app-config"), config);
  EXPECT_EQ(read_file(folder / "Makefile"), makefile);

  write_file(folder / "policy.c", read_file(folder / "policy.c") + "int mine;\n");
  EXPECT_THAT([&] { export_as(next, folder.path(), "crazyflie"); }, is_refused("has been edited"));
}

TEST(CrazyflieExport, WritesNothingIfAnotherProjectsFileIsInTheWay) {
  const Policy policy(untrained_policy("multirotor", {}));
  for (const char* name : {"policy.c", "Makefile", "app-config"}) {
    const Scratch folder;
    write_file(folder / name, "mine");
    EXPECT_THAT([&] { export_as(policy, folder.path(), "crazyflie"); },
                is_refused("not from an earlier export"));
    EXPECT_THAT(names_in(folder.path()), testing::ElementsAre(name));
    EXPECT_EQ(read_file(folder / name), "mine");
  }
}

}  // namespace
}  // namespace alula
