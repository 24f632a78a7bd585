#include "algorithms/surrogate.h"

#include <gmock/gmock.h>

#include <array>

namespace alula {
namespace {

// Two steps of two agents, one of which has left in the second. Advantages are all zero.
TEST(Surrogate, TheBoundLossMatchesNumbersOnPaper) {
  Settings settings;
  settings.clip_range = 0.2;
  settings.bound_coef = 3;
  Rollout rollout({.envs = 1, .agents = 2, .action = 2}, 2);
  rollout.active.fill(1);
  rollout.active[3] = 0;
  const std::array<Minibatches::Sample, 2> samples = {{{0, 0}, {1, 1}}};
  const std::array<float, 8> mean = {0.5, 1.5, -3, -1, 1.25, 0, 9, 9};
  const std::array<float, 2> log_std{};
  std::array<float, 8> d_mean{};
  std::array<float, 2> d_log_std{};

  const Surrogate::Result result =
      Surrogate(settings, rollout, 2, 2)
          .evaluate(samples, {mean.data(), 4, 2}, log_std, {d_mean.data(), 4, 2}, d_log_std);
  EXPECT_DOUBLE_EQ(result.loss, 3 * (0.25 + 4 + 0.0625) / 2 / 2);
  EXPECT_THAT(d_mean, testing::ElementsAre(0, 0.75, -3, 0, 0.375, 0, 0, 0));
  EXPECT_THAT(d_log_std, testing::Each(0));
}

}  // namespace
}  // namespace alula
