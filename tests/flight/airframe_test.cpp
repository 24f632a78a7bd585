#include <fmt/format.h>
#include <unistd.h>

#include <cmath>
#include <filesystem>
#include <fstream>
#include <numbers>

#include "flight/quadrotor/parameters.h"
#include "tasks/registry.h"
#include "tasks/rig.h"

namespace alula {
namespace {

using List = std::vector<double>;

Parameters resolve(const Parameters& given) {
  Parameters resolved;
  for (const TaskParameter& entry : require_task("quadrotor").resolve(given)) {
    resolved[entry.key] = entry.value;
  }
  return resolved;
}

Airframe airframe(const Parameters& given) {
  ParameterTable table(given);
  return read_quadrotor_parameters(table, "crazyflie").airframe;
}

/// A hexacopter whose centre of mass lies 3 cm ahead of its middle.
std::string hexacopter_text() {
  std::string text =
      "mass = 3\ninertia = [0.05, 0.06, 0.1]\nthrust_curve = [0.1, 1, 9]\ntorque_ratio = 0.02\n"
      "lag_up = 0.03\nlag_down = 0.04\n";
  for (int i = 0; i < 6; ++i) {
    const double angle = i * std::numbers::pi / 3;
    text +=
        fmt::format("[[rotors]]\nposition = [{}, {}, 0]\ndirection = \"{}\"\n",
                    0.3 * std::cos(angle) - 0.03, 0.3 * std::sin(angle), i % 2 == 0 ? "cw" : "ccw");
  }
  return text;
}

class AirframeFile {
 public:
  explicit AirframeFile(const std::string& text) { std::ofstream(path_) << text; }
  ~AirframeFile() { std::filesystem::remove(path_); }
  AirframeFile(const AirframeFile&) = delete;
  AirframeFile& operator=(const AirframeFile&) = delete;

  Parameters parameters() const { return {{"airframe", path_}}; }

 private:
  std::string path_ = fmt::format("{}airframe-{}.toml", testing::TempDir(), getpid());
};

TEST(Airframe, APresetCanBeNamedAndItsFiguresChanged) {
  const Parameters x500{{"airframe", std::string("x500")}};
  EXPECT_EQ(airframe({}).mass, 0.027F);
  EXPECT_EQ(airframe(x500).mass, 2);
  EXPECT_EQ(make_task("quadrotor-x500", 1)->spec().rest_action,
            make_task("quadrotor", 1, x500)->spec().rest_action);
  const Airframe heavier = airframe(overlay(x500, {{"airframe.mass", 2.5}}));
  EXPECT_EQ(heavier.mass, 2.5F);
  EXPECT_EQ(heavier.lag_up, 0.0125F);
  EXPECT_EQ(resolve(overlay(resolve({}), x500)), resolve(x500));
}

TEST(Airframe, AFileResolvesToParametersThatStandAlone) {
  const Parameters resolved = resolve(AirframeFile(hexacopter_text()).parameters());
  EXPECT_EQ(resolve(resolved), resolved);  // the file is gone by now
  EXPECT_EQ(airframe(resolved).rotors.size(), 6);
  EXPECT_FALSE(resolved.contains("airframe"));
}

TEST(Airframe, AnUnevenHexacopterHoversOnItsRestAction) {
  const AirframeFile file(hexacopter_text());
  Parameters parameters = file.parameters();
  parameters.insert({{"start_body_rate", 0.0},
                     {"start_angle_degrees", 0.0},
                     {"wind", 0.0},
                     {"mass_scale", 1.0},
                     {"thrust_scale", 1.0}});
  Rig rig("quadrotor", 1, parameters);
  const std::vector<float> rest = rig.env->spec().rest_action;
  EXPECT_EQ(rig.env->spec().observation_size, 21 + 4 * 6);
  EXPECT_GT(rest[0], rest[3] + 0.1F);
  const float climb = rig.at("velocity", 0, 2);
  for (int step = 0; step < 30; ++step) rig.step(rest);
  EXPECT_NEAR(rig.at("velocity", 0, 2), climb, 1e-4);
  for (int axis = 0; axis < 3; ++axis) EXPECT_NEAR(rig.at("body_rate", 0, axis), 0, 1e-4);
  EXPECT_THAT([&] { rig.env->set_parameter("airframe", std::string("x500")); },
              is_refused("while the task runs"));
}

// Which way the body turns when one rotor speeds up.
TEST(Airframe, TheDefaultMotorsAreInTheDocumentedOrder) {
  const std::vector<std::vector<bool>> is_positive{
      {false, false, false}, {false, true, true}, {true, true, false}, {true, false, true}};
  for (int motor = 0; motor < 4; ++motor) {
    Rig rig("quadrotor", 1, {{"start_body_rate", 0.0}, {"delay_steps", 0.0}});
    std::vector<float> action = rig.env->spec().rest_action;
    action[motor] = 1;
    rig.step(action);
    for (int axis = 0; axis < 3; ++axis) {
      EXPECT_EQ(rig.at("body_rate", 0, axis) > 0, is_positive[motor][axis]) << motor << axis;
    }
  }
}

TEST(Airframe, ImpossiblePhysicsIsRefusedByName) {
  const auto with = [](const std::string& key, const Parameter& value) {
    return [=] { airframe({{key, value}}); };
  };
  EXPECT_THAT(with("airframe.mass", 0.07), is_refused("cannot lift itself: env.airframe.mass"));
  EXPECT_THAT(with("airframe.mass", 0.0), is_refused("env.airframe.mass must be"));
  EXPECT_THAT(with("airframe.inertia", List{1, 1, 2.22}), is_refused("env.airframe.inertia"));
  for (const List& measured : {List{1, 1, 2}, List{1, 1, 2.02}, List{2.18, 1, 1}}) {
    EXPECT_NO_THROW(with("airframe.inertia", measured)());
  }
  EXPECT_THAT(with("airframe.inertia_products", List{2e-5, 0, 0}), is_refused("no body has"));
  EXPECT_THAT(with("airframe.thrust_curve", List{1, 0, -0.5}), is_refused("must rise"));
  EXPECT_THAT(with("airframe.thrust_curve", List{1, 0, 1}), is_refused("cannot descend"));
  EXPECT_THAT(with("airframe.rotors.0.direction", std::string("cw")), is_refused("cannot hover"));
  EXPECT_THAT(with("airframe.rotors.0.direction", std::string("left")),
              is_refused(R"("cw" or "ccw")"));
  EXPECT_THAT(with("airframe.rotors.4.position", List{0, 0, 0}), is_refused("rotors.4.direction"));
  EXPECT_THAT(with("airframe.rotors.9.position", List{0, 0, 0}), is_refused("unknown key"));
  EXPECT_THAT(with("airframe", std::string("x600")), is_refused("env.airframe must be"));
  EXPECT_THAT(with("airfame", std::string("x500")), is_refused("did you mean 'env.airframe'"));
  EXPECT_THROW(with("airframe", std::string("no-such-file.toml"))(), FileError);
  EXPECT_THAT(with("mass_scale", List{1.2, 0.8}), is_refused("[low, high]"));
  EXPECT_THAT(with("delay_steps", List{0, 1.5}), is_refused("whole steps"));
}

TEST(Airframe, ItsOwnRotorsMeanThatNothingIsBorrowed) {
  std::string text = hexacopter_text();
  Parameters table = resolve(AirframeFile(text).parameters());
  table.erase("airframe.lag_up");
  EXPECT_THAT([&] { airframe(table); }, is_refused("lacks env.airframe.lag_up"));
  const AirframeFile misspelt(text.replace(0, 4, "mas"));
  EXPECT_THAT([&] { airframe(misspelt.parameters()); }, is_refused("'env.airframe.mass'?"));
}

std::string hexacopter_with(const std::string& from, const std::string& to) {
  std::string text = hexacopter_text();
  return text.replace(text.find(from), from.size(), to);
}

TEST(Airframe, OtherSpellingsGiveTheSameResult) {
  const Parameters clean = resolve(AirframeFile(hexacopter_text()).parameters());
  const std::vector<std::pair<std::string, std::string>> changes = {
      {"mass = 3\n", "\ufeffmass = 3.0\r\n"},
      {"mass = 3", "mass = '3'"},
      {"\"ccw\"", "\"CCW \""},
      {"lag_up", "airframe.lag_up"},
      {"lag_up", "env.airframe.lag_up"}};
  for (const auto& [from, to] : changes) {
    EXPECT_EQ(resolve(AirframeFile(hexacopter_with(from, to)).parameters()), clean) << to;
  }
  EXPECT_EQ(airframe({{"airframe", std::string("X500")}}).mass, 2);
}

TEST(Airframe, AMistakeInAFileIsNamedWithItsLine) {
  const std::vector<std::array<std::string, 3>> mistakes = {
      {"lag_up", "LAG_UP", ".toml:5: unknown key 'env.airframe.LAG_UP'; did you mean"},
      {"0.02", "\"0,02\"", "a decimal point, not a comma"},
      {"0.05, 0.06", "0,05, 0,06", "a decimal point, not a comma"},
      {"\"cw\"", "\"left\"", ".toml:9: env.airframe.rotors.0.direction must be"},
      {"mass = 3", "mass = 3000", ".toml:1: the airframe cannot lift itself"},
      {"mass = 3", "mass = 3\nairframe.mass = 2", "is set twice"},
      {"lag_up = 0.03", "", ".toml: the airframe lacks env.airframe.lag_up"}};
  for (const auto& [from, to, message] : mistakes) {
    const AirframeFile file(hexacopter_with(from, to));
    EXPECT_THAT([&] { airframe(file.parameters()); }, is_refused(message));
  }
  const AirframeFile file(hexacopter_text());
  EXPECT_THAT(
      [&] {
        airframe(overlay(file.parameters(), {{"airframe.mass", -1.0}}));
      },
      testing::ThrowsMessage<ConfigError>(testing::StartsWith("env.airframe.mass")));
}

}  // namespace
}  // namespace alula
