// What training does not readily give PX4's file. tests/deploy/test_px4.py has the rest.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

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
