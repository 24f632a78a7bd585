// What training does not readily give PX4's file. tests/deploy/test_px4.py has the rest.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "alula/errors.h"
#include "deploy/random_policy.h"
#include "flight/px4/network.h"

namespace alula {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

PolicyData fitting_policy() {
  PolicyData data = random_policy(
      {.observations = 22, .actions = 4, .encoder = {16}, .gru = {16}, .squash = Squash::kClip});
  data.action_low.assign(4, -1);
  data.action_high.assign(4, 1);
  data.task = "multirotor-px4";
  data.is_built_in_task = true;
  data.control_rate_hz = 100;
  return data;
}

auto example_of(const PolicyData& data) {
  return [=] { return raptor::make_example(raptor::network_of(data)); };
}

TEST(Raptor, LeavesTheExamplesOutputsUnclipped) {
  PolicyData data = fitting_policy();
  put_dense(data, "output", std::vector<float>(64), {3, -2, 0.5F, 0});
  const std::vector<float> outputs = example_of(data)().outputs;
  EXPECT_THAT(std::span(outputs).last(4), testing::ElementsAre(3, -2, 0.5F, 0));
}

TEST(Raptor, GivesEachCornerItsRotorsActionInEveryOrder) {
  // Front right, back right, back left and front left, as the module has them.
  const std::vector<std::vector<double>> places{
      {0.2, -0.2, 0}, {-0.2, -0.2, 0}, {-0.2, 0.2, 0}, {0.2, 0.2, 0}};
  std::vector<float> corners{0, 1, 2, 3};  // of the airframe's rotors
  do {
    PolicyData data = fitting_policy();
    data.env = {{"airframe.mass", 2.0},
                {"airframe.inertia", std::vector{0.02, 0.02, 0.04}},
                {"airframe.thrust_curve", std::vector{0.0, 0.0, 10.0}},
                {"airframe.torque_ratio", 0.016},
                {"airframe.lag_up", 0.02},
                {"airframe.lag_down", 0.02}};
    for (std::size_t rotor = 0; rotor < corners.size(); ++rotor) {
      const auto corner = static_cast<std::size_t>(corners[rotor]);
      const std::string key = "airframe.rotors." + std::to_string(rotor);
      data.env[key + ".position"] = places[corner];
      data.env[key + ".direction"] = std::string(corner % 2 == 0 ? "ccw" : "cw");
    }
    put_dense(data, "output", std::vector<float>(64), corners);
    std::ranges::copy(corners, data.weights.at("encoder.0.weight").values.begin() + 18);
    const raptor::Network network = raptor::network_of(data);
    ASSERT_THAT(network.output.biases.values, testing::ElementsAre(0, 1, 2, 3));
    ASSERT_THAT(std::span(network.encoder.weights.values).subspan(18, 4),
                testing::ElementsAre(0, 1, 2, 3));
  } while (std::ranges::next_permutation(corners).found);
}

TEST(Raptor, RefusesWeightsWhoseRoundingCouldFailTheSelfTest) {
  PolicyData data = fitting_policy();
  for (float& weight : data.weights.at("output.weight").values) weight *= 1000;
  EXPECT_THAT(example_of(data), ThrowsMessage<ConfigError>(HasSubstr("self-test could fail")));
}

TEST(Raptor, RefusesAPolicyThatOnlyBearsTheTasksName) {
  PolicyData slower = fitting_policy();
  slower.control_rate_hz = 50;
  PolicyData narrower = fitting_policy();
  narrower.action_high[2] = 0.5F;
  for (const PolicyData& data : {slower, narrower}) {
    EXPECT_THAT(example_of(data), ThrowsMessage<ConfigError>(HasSubstr("action range or rate")));
  }
}

TEST(Raptor, KeepsAForeignTasksNameOutOfTheCommand) {
  PolicyData data = fitting_policy();
  data.is_built_in_task = false;
  data.task = "mine\n  echo";
  EXPECT_THAT(example_of(data), ThrowsMessage<ConfigError>(testing::EndsWith(
                                    "trained on 'mine?  echo'. To train one that it can:\n"
                                    "  alula train multirotor-px4 --set env.airframe=x500")));
}

}  // namespace
}  // namespace alula
