// Imitation and several agents, through the Trainer.

#include <cmath>
#include <map>

#include "train/probe.h"

namespace alula::probe {
namespace {

using testing::HasSubstr;

Teacher constant_teacher(float action) {
  return [action](const TeacherInput&, std::span<float> actions) {
    std::ranges::fill(actions, action);
  };
}

/// Advises the first element of each agent's observation.
void follow_goal(const TeacherInput& input, std::span<float> actions) {
  for (std::size_t i = 0; i < actions.size(); ++i) actions[i] = input.observation[2 * i];
}

Metrics metrics_with(const std::string& keys, const Teacher& teacher = follow_goal) {
  return trained(configure("ppo", keys), {}, 64, teacher).take_metrics();
}

TEST(Imitation, DistillationLearnsFromAPrivilegedTeacherInTheTasksUnits) {
  Task task;
  task.spec = {.observation_size = 2, .privileged_size = 1, .action_low = {0}, .action_high = {10}};
  task.observe_privileged = [](const Place& at, std::span<float> row) { row[0] = 5 - 4 * at.goal; };
  const Teacher teacher = [](const TeacherInput& input, std::span<float> actions) {
    std::ranges::copy(input.privileged, actions.begin());
  };
  for (const char* learner : {"ppo", "ppo_gru"}) {
    const Config config =
        configure(learner, "imitation_fraction=1 learning_rate=0.01 lr_schedule=linear steps=3000");
    Trainer trainer = trained(config, task, 3000, teacher);
    EXPECT_NEAR(action_of(trainer.policy(), {0.5F, 0})[0], 3, 0.4) << learner;
    EXPECT_NEAR(action_of(trainer.policy(), {-0.5F, 0})[0], 7, 0.4) << learner;
    EXPECT_EQ(trainer.policy().data().weights.at("log_std").values.at(0),
              static_cast<float>(std::log(0.5)));
    EXPECT_FALSE(trainer.take_metrics().contains("kl"));
  }
}

TEST(Imitation, TheRatioIsHit) {
  const Metrics metrics = metrics_with("imitation_ratio=0.3");
  EXPECT_NEAR(metrics.at("imitation/ratio"), 0.3, 1e-9);
  EXPECT_EQ(metrics.at("imitation/capped"), 0);
  EXPECT_EQ(metrics.at("imitation/fell_back"), 0);
}

TEST(Imitation, TheWeightIsCapped) {
  const Metrics metrics = metrics_with("imitation_ratio=1000 imitation_max_weight=2");
  EXPECT_EQ(metrics.at("imitation/weight"), 2);
  EXPECT_EQ(metrics.at("imitation/capped"), 1);
  EXPECT_LT(metrics.at("imitation/ratio"), 10);
}

TEST(Imitation, ItFallsBackToTheFixedWeightWhenEitherNormVanishes) {
  const std::string keys = "imitation_ratio=3 imitation_weight=0.25 ";
  Trainer agreeing(configure("ppo", keys + "learning_rate=0"), env_of({}), constant_teacher(0));
  StateAccess(agreeing.impl()).write("actor.output.weight", std::vector(16, 0.0));
  agreeing.impl().finish_restoring(false);
  agreeing.advance(64);
  for (const Metrics& metrics :
       {metrics_with(keys + "imitation_fraction=1"), agreeing.take_metrics()}) {
    EXPECT_EQ(metrics.at("imitation/weight"), 0.25);
    EXPECT_EQ(metrics.at("imitation/fell_back"), 1);
  }
}

// An iteration has 64 steps and 8 updates, so the ninth update still belongs to the second.
TEST(Imitation, TheTeacherDrivesItsEnvironmentsForTheFirstUpdates) {
  for (const auto& [updates, iterations] : {std::pair(0, 0), std::pair(8, 1), std::pair(9, 2)}) {
    std::vector<Step> log;
    Task task{.envs = 4, .log = &log};
    task.spec.action_high = {3};
    Config config = configure("ppo", "imitation_fraction=0.25");
    config.teacher_forcing_updates = updates;
    trained(config, task, 192, constant_teacher(2.5F));
    for (int i = 0; i < 192; ++i) {
      ASSERT_EQ(log[i].action[0] == 2.5F, log[i].place.env == 3 && i < 64 * iterations) << i;
    }
  }
}

TEST(Imitation, WhatTheTeacherEarnsReachesNoNetwork) {
  const auto weights_with = [](float earned, const std::string& keys) {
    Task task;
    task.reward = [earned](const Place& at, std::span<const float> action) {
      return at.env == 1 ? earned : action[0];
    };
    const Trainer trainer = trained(configure("ppo", keys), task, 32, follow_goal);
    return std::pair(state_of(trainer, "actor."), state_of(trainer, "critic."));
  };
  const std::string forced = "teacher_forcing_updates=100";
  EXPECT_EQ(weights_with(0, forced), weights_with(9, forced));
  // Once the student drives, the critic learns from those rows. The surrogate never does.
  EXPECT_EQ(weights_with(0, "").first, weights_with(9, "").first);
  EXPECT_NE(weights_with(0, "").second, weights_with(9, "").second);
}

TEST(Imitation, ARecurrentTeacherActsAsItDoesAlone) {
  const Scratch scratch;
  const std::string path = scratch / "path";
  const Policy teacher = trained(configure("sac_gru", "learning_rate=0.02"), {}, 200).policy();
  teacher.save(path);
  std::vector<Step> log;
  Config config = configure("ppo", "teacher_forcing_updates=1000");
  config.teacher = path;
  trained(config, {.envs = 4, .log = &log}, 200);

  std::map<int, PolicyState> states;
  for (const Step& step : log) {
    if (step.place.env < 2) continue;
    if (step.place.time == 0) states.insert_or_assign(step.place.env, PolicyState(teacher));
    std::vector<float> action(1);
    teacher.act(step.observation, action, states.at(step.place.env));
    ASSERT_NEAR(step.action[0], action[0], 1e-5);
  }
}

TEST(Imitation, WhatCannotWorkIsRefusedAtTheStart) {
  const auto refusal = [](const Config& config, const Task& task, const Teacher& teacher) {
    return error_of<ConfigError>([&] { trained(config, task, 0, teacher); });
  };
  EXPECT_THAT(refusal(configure("sac"), {}, follow_goal), HasSubstr("use ppo"));
  EXPECT_THAT(refusal(configure("ppo", "imitation_fraction=0.1"), {}, follow_goal),
              HasSubstr("none of the 2 environments for imitation"));
  EXPECT_THAT(refusal(configure("ppo", "imitation_fraction=0.9"), {}, follow_goal),
              HasSubstr("none of the 2 environments for PPO"));
  EXPECT_THAT(refusal(configure("ppo", "batch_size=1"), {}, follow_goal),
              HasSubstr("some minibatches without"));

  const Scratch scratch;
  const std::string path = scratch / "path";
  Config config = configure("ppo");
  config.teacher = path;
  EXPECT_THROW(trained(config, {}, 0), FileError);
  trained(configure("td3"), {}, 0).policy().save(path);
  EXPECT_THAT(refusal(config, {}, follow_goal), HasSubstr("two teachers"));
  Task other;
  other.spec.action_low = {-1, -1};
  other.spec.action_high = {1, 1};
  EXPECT_THAT(refusal(config, other, {}), HasSubstr("the teacher has actions from [-1] to [1]"));
  other.spec.observation_size = 5;
  EXPECT_THAT(refusal(config, other, {}), HasSubstr("the teacher takes an observation of 2"));
}

TEST(Imitation, ANaNFromTheTeacherStopsTheRun) {
  EXPECT_THAT(error_of<TrainingError>([] { metrics_with("", constant_teacher(std::nanf(""))); }),
              HasSubstr("the teacher"));
}

TEST(Agents, OneThatHasLeftTeachesTheActorNothing) {
  const auto actor_with = [](float left_behind, const char* learner) {
    Task task;
    task.spec.agents = 2;
    task.spec.privileged_size = 2;
    task.observe = [left_behind](const Place& at, std::span<float> rows) {
      std::ranges::fill(rows, at.goal);
      if (at.time >= 2) rows[2] = rows[3] = left_behind;
    };
    task.reward = [](const Place& at, std::span<const float> action) {
      return at.goal * action[0];
    };
    const Config config = configure(learner, "previous_action=false");
    return trained(config, task, 128, follow_goal).policy().data();
  };
  for (const char* learner : {"ppo", "ppo_gru"}) {
    EXPECT_TRUE(actor_with(0, learner) == actor_with(7, learner)) << learner;
  }
}

/// Saves and loads at every seventh step or update, and compares all state with an unbroken run's.
void expect_exact_resume(const Config& config, const Task& task, const Teacher& teacher) {
  constexpr int kSteps = 200;
  const Trainer unbroken = trained(config, task, kSteps, teacher);
  Trainer trainer(config, env_of(task), teacher);
  const Scratch scratch;
  const std::string path = scratch / "path";
  int calls = 0;
  const auto now_and_then = [&] { return ++calls % 8 == 0; };
  while (!trainer.impl().advance_to(kSteps, now_and_then)) {
    trainer.save(path);
    trainer = Trainer::load(path, env_of(task), teacher, test::kTestDevice);
  }
  EXPECT_TRUE(state_of(trainer) == state_of(unbroken));
}

class Resuming : public LearnerTest {};

TEST_P(Resuming, IsExactWithSeveralAgents) {
  Task task{.envs = 4};
  task.spec.agents = 3;
  expect_exact_resume(config("noise_correlation=0.5 lr_schedule=kl"), task, {});
}

TEST_P(Resuming, IsExactWithAFunctionAsTeacher) {
  Task task{.envs = 4};
  task.spec.agents = 2;
  expect_exact_resume(config("teacher_forcing_updates=5 imitation_ratio=1"), task, follow_goal);
}

TEST_P(Resuming, IsExactWithARecurrentPolicyAsTeacher) {
  const Scratch scratch;
  const std::string path = scratch / "path";
  trained(configure("td3_gru", "learning_rate=0.02"), {}, 100).policy().save(path);
  Config settings = config("teacher_forcing_updates=5");
  settings.teacher = path;
  expect_exact_resume(settings, {.envs = 4}, {});
}

INSTANTIATE_TEST_SUITE_P(Each, Resuming, testing::Values("ppo", "ppo_gru"), learner_name);

}  // namespace
}  // namespace alula::probe
