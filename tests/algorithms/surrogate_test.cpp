#include "algorithms/surrogate.h"

#include <gmock/gmock.h>

#include <array>

#include "config/layers.h"
#include "support/own_resources.h"

namespace alula {
namespace {

// Two steps of two agents, one of which has left in the second. Advantages are all zero.
TEST(Surrogate, TheBoundLossMatchesNumbersOnPaper) {
  Config config;
  config.algorithm = "ppo";
  config.bound_coef = 3;
  config.ent_coef = 0;
  const Problem problem{.agents = 2, .actor_observation = 1, .critic_observation = 2, .action = 2};
  test::OwnResources resources;
  const Learner& ppo =
      *find_algorithm("ppo")->make(make_settings(resolve_for_own_env(config)), problem, resources);
  const Rollout rollout(problem, 2, resources.memory);
  std::ranges::fill(rollout.active.first(3), 1);
  Minibatches minibatches(rollout, 1, 2, 0, resources);
  minibatches.initialize(Random());
  minibatches.select(0);
  const std::array<float, 8> mean = {0.5, 1.5, -3, -1, 1.25, 0, 9, 9};
  const std::array<float, 2> log_std{};
  std::array<float, 8> d_mean{};
  std::array<float, 2> d_log_std{};

  Surrogate surrogate(ppo, rollout, minibatches, resources.memory);
  Surrogate::Survey survey{};
  surrogate.survey(Minibatches::Sample::kNone, &survey);
  const Surrogate::Scales scales(survey, true, 0, false, 1);
  Adam::Sums sums{};
  surrogate.evaluate(&scales, {mean.data(), 4, 2}, log_std.data(), {d_mean.data(), 4, 2},
                     d_log_std.data(), &sums);
  const Surrogate::Result result(sums, scales, 0);
  EXPECT_DOUBLE_EQ(result.loss, 3 * (0.25 + 4 + 0.0625) / 2 / 2);
  EXPECT_THAT(d_mean, testing::ElementsAre(0, 0.75, -3, 0, 0.375, 0, 0, 0));
  EXPECT_THAT(d_log_std, testing::Each(0));
}

}  // namespace
}  // namespace alula
