// What the learners make of tasks whose answers are known.

#include "alula/evaluate.h"
#include "train/probe.h"

namespace alula::probe {
namespace {

class Learning : public LearnerTest {
 protected:
  /// Settings under which the tiny tasks are learnt quickly. At this rate, ReLUs can all die.
  static Config quick(const std::string& changes = "") {
    return config(std::string("activation=elu learning_rate=0.01 lr_schedule=linear ") +
                  (is_ppo() ? "steps=6000 n_steps=32 n_epochs=4 batch_size=32 "
                            : "steps=2400 tau=0.1 learning_starts=200 ") +
                  changes);
  }

  static Trainer learn(const Config& settings, const Task& task) {
    return trained(settings, task, settings.steps.value_or(0));
  }

  /// Half the difference between the values of the two signs, with γ = 0.8 and no entropy.
  static float worth(const Task& task, const std::string& changes = "") {
    const std::string entropy = is_sac() ? "entropy_bonus=none " : "";
    const Trainer trainer = learn(quick("gamma=0.8 " + entropy + changes), task);
    const float gain = value_of(trainer, {1});
    const float loss = value_of(trainer, {-1});
    EXPECT_NEAR(gain, -loss, 0.25 * gain);
    return (gain - loss) / 2;
  }
};

/// Each episode has a sign, which is both its observation and its reward.
Task signed_task(int length, bool terminates) {
  Task task;
  task.spec.observation_size = 1;
  task.set_episodes(length, terminates);
  task.observe = [](const Place& at, std::span<float> row) { row[0] = at.sign(); };
  task.reward = [](const Place& at, std::span<const float>) { return at.sign(); };
  return task;
}

// Taking the limit for an end would give 2.44 at most, and so would the next episode's observation.
TEST_P(Learning, ATimeLimitBootstrapsFromTheTrueLastObservation) {
  EXPECT_NEAR(worth(signed_task(3, false)), 5, 0.6);
}

TEST_P(Learning, NothingIsEarnedAfterTermination) {
  EXPECT_NEAR(worth(signed_task(1, true)), 1, 0.1);
}

TEST_P(Learning, IgnoreTerminationBootstrapsThroughIt) {
  EXPECT_NEAR(worth(signed_task(3, true), "ignore_termination=true"), 5, 0.6);
}

TEST_P(Learning, TerminationWinsOverATimeLimitOnTheSameStep) {
  Task task = signed_task(1, true);
  task.after_step = [](const EnvOutput& output) { std::ranges::fill(output.truncated, 1); };
  EXPECT_NEAR(worth(task), 1, 0.1);
}

TEST_P(Learning, TheCriticValuesThePrivilegedObservation) {
  Task task = signed_task(3, false);
  task.spec.privileged_size = 1;
  task.observe_privileged = task.observe;
  task.observe = [](const Place&, std::span<float> row) { row[0] = 0; };
  EXPECT_NEAR(worth(task), 5, 0.6);
}

TEST_P(Learning, TheActorNeverSeesThePrivilegedObservation) {
  const auto actions_with = [](float secret) {
    std::vector<Step> log;
    Task task{.log = &log};
    task.spec.privileged_size = 2;
    task.observe_privileged = [secret](const Place& at, std::span<float> row) {
      std::ranges::fill(row, secret * at.goal);
    };
    trained(config("actor_learning_rate=0 normalize_observations=true"), task, 100);
    std::vector<float> actions;
    for (const Step& step : log) actions.push_back(step.action[0]);
    return actions;
  };
  EXPECT_EQ(actions_with(1), actions_with(-7));
}

// Acting in the middle costs 1/3 a step, which is 1.17 an episode. A GRU sees the goal just once.
TEST_P(Learning, FindsTheGoal) {
  Task task;
  if (GetParam().ends_with("_gru")) {
    task.observe = [](const Place& at, std::span<float> row) {
      row[0] = at.time == 0 ? at.goal : 0;
      row[1] = at.time == 0 ? 1 : 0;
    };
  }
  const std::string keys = "gamma=0.5 steps=6000 actor_learning_rate=0.003";
  const Trainer trainer = learn(quick(is_sac() ? keys + " alpha=0.05" : keys), task);
  EXPECT_GT(evaluate(trainer.policy(), *env_of(task), 100).mean_return, -0.25);
}

INSTANTIATE_TEST_SUITE_P(Each, Learning, kModelFree, learner_name);

class FeedForwardLearning : public Learning {};

TEST_P(FeedForwardLearning, ValuesAreInTheTasksUnitsWhateverTheScaling) {
  EXPECT_NEAR(worth(signed_task(3, false),
                    "reward_scale=3 normalize_rewards=true normalize_observations=true"),
              5, 0.6);
}

TEST_P(FeedForwardLearning, SeveralRewardsAreSummedUpToTheEpisodesEnd) {
  const std::string far_sighted = is_ppo() ? "gae_lambda=1" : "n_step=5";
  EXPECT_NEAR(worth(signed_task(3, false), far_sighted), 5, 0.6);
  // The time is not shown, so this is the mean of 2.44, 1.8 and 1.
  EXPECT_NEAR(worth(signed_task(3, true), far_sighted), 1.75, 0.2);
}

TEST_P(FeedForwardLearning, RestartedEpisodesAreValuedAsIfTheyWentOn) {
  const Config settings = quick(is_sac() ? "gamma=0.8 entropy_bonus=none" : "gamma=0.8");
  Trainer trainer(settings, env_of(signed_task(1000, true)));
  while (trainer.steps() < settings.steps) {
    trainer.advance(6);
    trainer.restart_episodes();
  }
  EXPECT_NEAR(value_of(trainer, {1}), 5, 0.6);
  EXPECT_FALSE(trainer.take_metrics().contains("episode_return"));
}

TEST_P(FeedForwardLearning, APrivilegedActorFindsAHiddenGoalInItsOwnUnits) {
  Task task;
  task.spec = {.observation_size = 1, .privileged_size = 2, .action_low = {0}, .action_high = {10}};
  task.observe = [](const Place&, std::span<float> row) { row[0] = 0; };
  task.reward = [](const Place& at, std::span<const float> action) {
    return -std::abs(action[0] - 5 - 3 * at.goal) / 5;
  };
  const std::string changes =
      "gamma=0 steps=6000 actor_learning_rate=0.003 actor_observation=privileged";
  const Policy policy = learn(quick(is_sac() ? changes + " alpha=0.05" : changes), task).policy();
  EXPECT_NEAR(action_of(policy, {-0.6F, 0})[0], 3.2, 0.8);
  EXPECT_NEAR(action_of(policy, {0.6F, 0})[0], 6.8, 0.8);
  EXPECT_GT(evaluate(policy, *env_of(task), 50).mean_return, -0.5);
}

INSTANTIATE_TEST_SUITE_P(Each, FeedForwardLearning, kFeedForward, learner_name);

TEST(PpoLearning, WithoutBootstrapTimeLimitALimitIsAnEnd) {
  const Config config = configure("ppo", "bootstrap_time_limit=false learning_rate=0.01");
  EXPECT_NEAR(value_of(trained(config, signed_task(1, false), 2000), {1}), 1, 0.1);
}

TEST(PpoLearning, EachAgentActsOnItsOwnObservation) {
  Task task;
  task.spec.agents = 2;
  task.spec.observation_size = 1;
  task.observe = [](const Place& at, std::span<float> rows) {
    rows[0] = at.goal;
    rows[1] = -at.goal;
  };
  task.reward = [](const Place& at, std::span<const float> action) {
    return -std::abs(action[0] - at.goal) - (at.time < 2 ? std::abs(action[1] + at.goal) : 0);
  };
  const Config config =
      configure("ppo", "gamma=0 learning_rate=0.01 lr_schedule=linear steps=5000");
  const Policy policy = trained(config, task, 5000).policy();
  EXPECT_NEAR(action_of(policy, {0.5F})[0], 0.5, 0.2);
  EXPECT_NEAR(action_of(policy, {-0.5F})[0], -0.5, 0.2);
}

TEST(SacLearning, TheTemperatureBringsTheEntropyToItsTarget) {
  for (const auto& [keys, target] : {std::pair("", -1.0), std::pair("target_entropy=0.2", 0.2)}) {
    Config config = configure("sac", std::string("gamma=0 learning_rate=0.01 alpha=0.1 ") + keys);
    config.alpha_learning_rate = 0.03;
    Trainer trainer = trained(config, {}, 2000);
    trainer.take_metrics();
    trainer.advance(1000);
    EXPECT_NEAR(trainer.take_metrics().at("entropy"), target, 0.2);
  }
}

}  // namespace
}  // namespace alula::probe
