// Shards split a run's work, and nothing but their number decides its result.

#include "alula/evaluate.h"
#include "train/probe.h"

namespace alula::probe {
namespace {

class Sharded : public LearnerTest {
 protected:
  static Config on_pendulum(const std::string& changes) {
    return with_every_option("task=pendulum n_envs=8 shards=4 steps=600 " + changes);
  }

  static Trainer finished(const Config& settings) {
    Trainer trainer(settings);
    trainer.advance(600);
    return trainer;
  }
};

TEST_P(Sharded, TheThreadCountChangesNothing) {
  const std::vector<double> alone = state_of(finished(on_pendulum("threads=1")));
  for (const std::string threads : {"2", "3", "8"}) {
    EXPECT_TRUE(state_of(finished(on_pendulum("threads=" + threads))) == alone) << threads;
  }
}

TEST_P(Sharded, ItGoesOnFromAnyCheckpointAsIfUnbroken) {
  const Scratch scratch;
  Trainer trainer(on_pendulum(""));
  int calls = 0;
  while (!trainer.impl().advance_to(600, [&] { return ++calls % 13 == 0; })) {
    trainer.save(scratch / "checkpoint");
    trainer = Trainer::load(scratch / "checkpoint");
  }
  EXPECT_TRUE(state_of(trainer) == state_of(finished(on_pendulum(""))));
}

TEST_P(Sharded, SizesThatItDoesNotDivideAreRefused) {
  EXPECT_THAT([&] { Trainer(on_pendulum("shards=3")); },
              testing::ThrowsMessage<ConfigError>(testing::HasSubstr("multiple of 'shards' (3)")));
}

INSTANTIATE_TEST_SUITE_P(Each, Sharded, kEveryLearner, learner_name);

TEST(Shards, StatisticsCoverTheEnvironmentsOfAll) {
  const auto learnt_from = [](const std::string& shards) {
    Task task{.envs = 4};
    task.observe = [](const Place& at, std::span<float> row) { std::ranges::fill(row, at.goal); };
    task.reward = [](const Place& at, std::span<const float>) { return at.goal; };
    return trained(configure("ppo", "normalize_observations=true normalize_rewards=true " + shards),
                   task, 128);
  };
  Trainer whole = learnt_from("shards=1");
  Trainer split = learnt_from("shards=4");
  for (const char* name : {"actor_input.normalizer.applied", "reward_factor"}) {
    EXPECT_THAT(state_of(split, name),
                testing::Pointwise(testing::DoubleNear(1e-5), state_of(whole, name)));
  }
  EXPECT_NEAR(split.take_metrics().at("episode_return"), whole.take_metrics().at("episode_return"),
              1e-9);
}

TEST(Shards, APresetsGiveWayToTheUsersSizes) {
  const auto shards_with = [](const char* key, const char* value) {
    Config config{.task = "quadrotor", .algorithm = "ppo"};
    config.set(key, value);
    return config.resolved().shards;
  };
  EXPECT_EQ(shards_with("n_envs", "64"), 2);
  EXPECT_EQ(shards_with("n_envs", "2"), 1);
  EXPECT_EQ(shards_with("batch_size", "33"), 1);
  EXPECT_EQ(shards_with("shards", "4"), 4);
}

}  // namespace
}  // namespace alula::probe
