// A task in C++ whose actions are whole numbers.

#include "alula/batch_env.h"
#include "alula/evaluate.h"
#include "train/probe.h"

namespace alula::probe {
namespace {

/// Shows a number from -1 to 1, and pays for naming it, and again for saying whether it is 0.
struct Quiz {
  float shown = 0;

  EnvSpec spec() const {
    return {.observation_size = 1,
            .action_low = {-1, 0},
            .action_high = {1, 1},
            .discrete_actions = true};
  }
  void reset(Random& random) { shown = static_cast<float>(random.below(3)) - 1; }
  StepResult step(std::span<const float> action, Random& /*random*/) const {
    EXPECT_THAT(action[0], testing::AnyOf(-1, 0, 1));
    EXPECT_THAT(action[1], testing::AnyOf(0, 1));
    const float points =
        (action[0] == shown ? 1.0F : 0) + (action[1] == 1 - shown * shown ? 1.0F : 0);
    return {.reward = points, .terminated = true};
  }
  void observe(std::span<float> observation) const { observation[0] = shown; }
};

TEST(DiscreteActions, PpoLearnsEveryAnswer) {
  Trainer trainer({.algorithm = "ppo", .n_steps = 64}, make_env(Quiz{}, 8));
  trainer.advance(30'000);
  EXPECT_EQ(evaluate(trainer.policy(), *make_env(Quiz{}, 4), 40, 0).mean_return, 2);
}

TEST(DiscreteActions, TheOthersRefuseThemAndNamePpo) {
  for (const char* algorithm : {"sac", "td3"}) {
    EXPECT_THAT([&] { Trainer({.algorithm = algorithm}, make_env(Quiz{}, 1)); },
                testing::ThrowsMessage<ConfigError>(testing::HasSubstr("ppo")));
  }
}

}  // namespace
}  // namespace alula::probe
