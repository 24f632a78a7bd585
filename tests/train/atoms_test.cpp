// Categorical critics on whole runs. tests/algorithms holds their updates to PyTorch's.

#include <cmath>

#include "train/probe.h"

namespace alula::probe {
namespace {

class WithAtoms : public LearnerTest {
 protected:
  static Config config(const std::string& changes) {
    return LearnerTest::config(std::string(is_sac() ? "entropy_bonus=none " : "") +
                               "critic_atoms=33 critic_learning_rate=0.01 tau=0.1 " + changes);
  }

  static Task paying(const std::function<float(const Place&)>& reward) {
    Task task;
    task.observe = [](const Place& at, std::span<float> row) {
      std::ranges::fill(row, static_cast<float>(at.time) / 2);
    };
    task.reward = [reward](const Place& at, std::span<const float>) { return reward(at); };
    return task;
  }
};

TEST_P(WithAtoms, ValuesAreInTheTasksUnitsWhateverTheirSize) {
  for (const float reward : {1e-3F, -7.0F, 1e5F}) {
    for (const std::string scale : {"1", "30"}) {
      Task task = paying([=](const Place&) { return reward; });
      task.set_episodes(3, true);
      const Trainer trainer = trained(config("gamma=0.5 reward_scale=" + scale), task, 1000);
      EXPECT_NEAR(value_of(trainer, {0, 0}) / reward, 1.75, 0.15) << reward << " " << scale;
      EXPECT_NEAR(value_of(trainer, {1, 1}) / reward, 1, 0.15) << reward << " " << scale;
    }
  }
}

TEST_P(WithAtoms, TheyReachTheValuesBeyondAShortTimeLimit) {
  for (const bool terminates : {false, true}) {
    Task task = paying([](const Place&) { return 1.0F; });
    task.set_episodes(2, terminates);
    const Trainer trainer = trained(config("gamma=0.9 ignore_termination=true"), task, 3000);
    EXPECT_NEAR(value_of(trainer, {0, 0}), 10, 1.5) << terminates;
  }
}

TEST_P(WithAtoms, RewardsAreDividedByTheDeviationOrAFifthOfTheLargestReturn) {
  const auto factor_for = [](const std::function<float(const Place&)>& reward) {
    Task task = paying(reward);
    task.set_episodes(100, true);
    return state_of(trained(config("gamma=0 learning_starts=999"), task, 200), "reward_factor")[0];
  };
  EXPECT_NEAR(factor_for([](const Place& at) { return at.time % 2 == 0 ? 3.0F : -1; }), 0.5, 1e-6);
  EXPECT_NEAR(factor_for([](const Place& at) { return at.time == 9 ? -40.0F : 0; }), 0.125, 1e-6);
  EXPECT_EQ(factor_for([](const Place&) { return 0.0F; }), 1);
}

TEST_P(WithAtoms, OneAtomIsRefused) {
  EXPECT_THAT(error_of<ConfigError>([] { trained(config("critic_atoms=1"), {}, 0); }),
              testing::HasSubstr("'critic_atoms' must be at least 2"));
}

INSTANTIATE_TEST_SUITE_P(Each, WithAtoms, testing::Values("sac", "td3"), learner_name);

}  // namespace
}  // namespace alula::probe
