// Keys that count, time or scale something do so by the right amount.

#include <cmath>
#include <numbers>

#include "core/moments.h"
#include "train/probe.h"

namespace alula::probe {
namespace {

/// Adam keeps β₂ to the power of its steps.
long updates_of(const Trainer& trainer, const std::string& network) {
  const double power = state_of(trainer, network + "_adam.beta_powers").at(1);
  return std::lround(std::log(power) / std::log(0.999));
}

struct Series {
  double mean;
  double deviation;
  double correlation;  // between one step and the next
};

/// The actions in one endless episode, of an actor that does not learn and whose mean is 0.
Series exploration(const std::string& learner, const std::string& keys) {
  std::vector<Step> log;
  Task task{.envs = 1, .log = &log};
  task.set_episodes(1'000'000, false);
  const std::string rarely = learner == "ppo" ? " n_steps=4000" : " train_freq=4000";
  Trainer trainer(configure(learner, "learning_rate=0 " + keys + rarely), env_of(task));
  StateAccess state(trainer.impl());
  state.write("actor.output.weight", std::vector(state.read("actor.output.weight").size(), 0.0));
  trainer.advance(3000);
  Moments actions;
  Moments products;
  for (std::size_t i = 1; i < log.size(); ++i) {
    actions.add(log[i].action[0]);
    products.add(log[i].action[0] * log[i - 1].action[0]);
  }
  const double covariance = products.mean() - actions.mean() * actions.mean();
  return {actions.mean(), std::sqrt(actions.variance()), covariance / actions.variance()};
}

class Schedules : public LearnerTest {};

TEST_P(Schedules, TheLearningRateFollowsTheGlobalStep) {
  const auto rate_at = [](Trainer& trainer, int step) {
    trainer.advance(step - 2 - trainer.steps());
    trainer.take_metrics();
    trainer.advance(2);
    const Metrics metrics = trainer.take_metrics();
    EXPECT_DOUBLE_EQ(metrics.at("critic_learning_rate"), 2 * metrics.at("actor_learning_rate"));
    return metrics.at("actor_learning_rate") / 0.001;
  };
  const std::string keys = "steps=128 actor_learning_rate=0.001 critic_learning_rate=0.002 ";
  Trainer constant(config(keys), env_of({}));
  Trainer linear(config(keys + "lr_schedule=linear"), env_of({}));
  Trainer cosine(config(keys + "lr_schedule=cosine"), env_of({}));
  EXPECT_NEAR(rate_at(constant, 96), 1, 1e-9);
  const int lag = is_ppo() ? 32 : 0;  // PPO takes the rate from its rollout's start
  EXPECT_NEAR(rate_at(linear, 32 + lag), 0.75, 1e-9);
  EXPECT_NEAR(rate_at(linear, 128), lag / 128.0, 1e-9);
  EXPECT_NEAR(rate_at(cosine, 32 + lag), (2 + std::numbers::sqrt2) / 4, 1e-9);
  EXPECT_NEAR(rate_at(cosine, 64 + lag), 0.5, 1e-9);
  Trainer floored(config(keys + "lr_schedule=linear lr_floor=0.2"), env_of({}));
  EXPECT_NEAR(rate_at(floored, 96 + lag), 0.4, 1e-9);

  // Going past the end stretches the schedule to the new total.
  linear.take_metrics();
  linear.advance(128, [&] { return linear.steps() > 160; });
  EXPECT_EQ(linear.config().steps, 256);
  EXPECT_NEAR(linear.take_metrics().at("critic_learning_rate") / 0.002, is_ppo() ? 0.5 : 0.41,
              0.04);
}

TEST_P(Schedules, ExplorationHasItsSizeAndCorrelation) {
  const std::string keys = is_ppo()   ? "initial_std=0.2"
                           : is_sac() ? "learning_starts=0"
                                      : "learning_starts=0 exploration_noise=0.2";
  const double deviation = is_sac() ? 0.628 : 0.2;  // of tanh of a standard normal
  for (const double correlation : {0.0, 0.7}) {
    const Series series =
        exploration(GetParam(), keys + " noise_correlation=" + std::to_string(correlation));
    EXPECT_NEAR(series.mean, 0, 0.2 * deviation);
    EXPECT_NEAR(series.deviation, deviation, 0.1 * deviation);
    EXPECT_NEAR(series.correlation, correlation, 0.08);
  }
}

INSTANTIATE_TEST_SUITE_P(Each, Schedules, kFeedForward, learner_name);

class ReplaySchedules : public LearnerTest {};

TEST_P(ReplaySchedules, TargetsSumOneRewardUntilNStepStarts) {
  const auto weights = [](const std::string& keys, int steps) {
    return weights_of(trained(config(keys), {}, steps));
  };
  EXPECT_EQ(weights("n_step=3 n_step_starts=60", 60), weights("", 60));
  EXPECT_NE(weights("n_step=3 n_step_starts=60", 62), weights("", 62));
}

TEST_P(ReplaySchedules, TheWarmUpIsUniform) {
  const Series series = exploration(GetParam(), "learning_starts=3000");
  EXPECT_NEAR(series.mean, 0, 0.05);
  EXPECT_NEAR(series.deviation, 1 / std::sqrt(3), 0.02);
  EXPECT_NEAR(series.correlation, 0, 0.08);
  EXPECT_GT(exploration(GetParam(), "learning_starts=3000 noise_correlation=0.9").correlation, 0.8);
}

// 100 steps of two environments are 50 vector steps, 40 of them after the warm-up.
TEST_P(ReplaySchedules, UpdatesAreCounted) {
  struct Row {
    std::string keys;
    long critic;
    long actor;
  };
  for (const auto& [keys, critic, actor] : std::vector<Row>{
           {"", 40, 40},
           {"learning_starts=100", 0, 0},
           {"train_freq=5", 8, 8},
           {"train_freq=5 gradient_steps=3", 24, 24},
           {"train_freq=5 eager_steps=50", 35, 35},
           {"gradient_steps=3 eager_steps=50", 120, 120},
           {"gradient_steps=2 policy_delay=5", 80, 16},
           {"actor_learning_starts=60", 40, 20},
           {"critic_learning_starts=60", 20, 40},
           {"critic_learning_starts=60 shared_batch=false", 20, 40},
           {"actor_learning_starts=0 critic_learning_starts=0", 40, 40},
       }) {
    const Trainer trainer = trained(config("policy_delay=1 " + keys), {}, 100);
    EXPECT_EQ(updates_of(trainer, "critic1"), critic) << keys;
    EXPECT_EQ(updates_of(trainer, "critic2"), critic) << keys;
    EXPECT_EQ(updates_of(trainer, "actor"), actor) << keys;
  }
}

TEST_P(ReplaySchedules, TargetsMoveAtTheirInterval) {
  Trainer trainer = trained(config("tau=1 target_update_interval=3"), {}, 20);
  for (int update = 1; update <= 7; ++update) {
    trainer.advance(2);
    EXPECT_EQ(state_of(trainer, "critic2_target.") == state_of(trainer, "critic2."),
              update % 3 == 0);
  }
}

TEST_P(ReplaySchedules, TheBufferForgetsWhatNoLongerFits) {
  const auto value_with = [](const std::string& size) {
    Task task;
    task.set_episodes(1000, false);
    task.observe = [](const Place&, std::span<float> row) { std::ranges::fill(row, 0); };
    task.reward = [](const Place& at, std::span<const float>) { return at.time < 200 ? 1.0F : 0; };
    const std::string keys =
        "gamma=0 critic_learning_rate=0.01 actor_learning_rate=0 batch_size=128 buffer_size=";
    return value_of(trained(config(keys + size), task, 800), {0, 0});
  };
  EXPECT_NEAR(value_with("100"), 0, 0.1);
  EXPECT_NEAR(value_with("800"), 0.5, 0.15);
}

INSTANTIATE_TEST_SUITE_P(Each, ReplaySchedules, testing::Values("sac", "td3"), learner_name);

// 100 steps are three whole iterations of 32.
TEST(PpoSchedules, UpdatesAreCounted) {
  struct Row {
    std::string keys;
    long critic;
    long actor;
  };
  for (const auto& [keys, critic, actor] : std::vector<Row>{
           {"", 12, 12},
           {"n_epochs=5", 30, 30},
           {"batch_size=15", 18, 18},
           {"batch_size=1000", 6, 6},
           {"n_steps=50 batch_size=10", 20, 20},
           {"actor_warmup_iterations=2", 12, 4},
           {"critic_warmup_iterations=1", 8, 12},
           {"actor_gru=4 sequence_length=4 batch_size=8", 24, 24},
       }) {
    const Trainer trainer = trained(configure("ppo", keys), {}, 100);
    EXPECT_EQ(updates_of(trainer, "critic"), critic) << keys;
    EXPECT_EQ(updates_of(trainer, "actor"), actor) << keys;
  }
}

TEST(PpoSchedules, EpisodesRestartAtEachIterationOnlyIfAsked) {
  for (const bool restarts : {false, true}) {
    std::vector<Step> log;
    Task task{.envs = 1, .log = &log};
    task.set_episodes(1000, false);
    Config config = configure("ppo_gru");
    config.restart_each_iteration = restarts;
    trained(config, task, 40);
    for (int i = 0; i < 40; ++i) ASSERT_EQ(log[i].place.time, restarts ? i % 16 : i);
  }
}

TEST(PpoSchedules, TheKlScheduleMovesBothWaysInTheShortestIterations) {
  // The rollout has 32 steps: one update, two epochs of one, and one epoch of two.
  for (const std::string size : {"n_epochs=1 batch_size=32", "batch_size=32", "n_epochs=1"}) {
    for (const auto& [target, factor] : {std::pair("1e9", 1.5), std::pair("1e-30", 1 / 1.5)}) {
      const std::string keys = " lr_schedule=kl learning_rate=1e-3 desired_kl=";
      const Trainer trainer = trained(configure("ppo", size + keys + target), {}, 3 * 32);
      EXPECT_NEAR(state_of(trainer, "actor_rate").at(0), 1e-3 * std::pow(factor, 3), 1e-12) << size;
    }
  }
}

TEST(PpoSchedules, TheKlScheduleKeepsTheActorsRateWithinItsLimits) {
  for (const auto& [target, limit] : {std::pair("1e9", 1e-2), std::pair("1e-30", 1e-6)}) {
    const std::string keys = "lr_schedule=kl n_epochs=20 learning_rate=1e-4 desired_kl=";
    Trainer trainer = trained(configure("ppo", keys + target), {}, 32);
    EXPECT_EQ(state_of(trainer, "actor_rate").at(0), limit);
    EXPECT_NEAR(trainer.take_metrics().at("critic_learning_rate"), 1e-4, 1e-12);
  }
}

}  // namespace
}  // namespace alula::probe
