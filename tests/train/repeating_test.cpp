// One seed decides a run, however it is carried out.

#include <sys/wait.h>

#include <latch>
#include <limits>
#include <set>

#include "alula/evaluate.h"
#include "os/parallel.h"
#include "train/probe.h"

namespace alula::probe {
namespace {

using testing::HasSubstr;

bool has_denormals() {
  volatile double smallest = std::numeric_limits<double>::min();
  volatile double half = smallest / 2;
  return half > 0;
}

class Repeating : public LearnerTest {};

TEST_P(Repeating, TheThreadCountChangesNothing) {
  const bool is_recurrent = GetParam().ends_with("_gru");
  std::string keys = is_recurrent ? "actor_hidden=136,100 actor_gru=48 " : "actor_hidden=136,100 ";
  if (!is_apg()) keys += "critic_hidden=136,100 critic_layer_norm=true ";
  if (!is_apg() && is_recurrent) keys += "critic_gru=48 ";
  if (is_apg()) {
    keys += "n_steps=4";
  } else if (is_ppo()) {
    keys += "n_steps=4 n_epochs=1 batch_size=280";
  } else {
    keys +=
        is_recurrent ? "learning_starts=500 batch_size=70" : "learning_starts=500 batch_size=280";
  }
  const auto weights_with = [&](int threads) {
    Trainer trainer(config(keys + " threads=" + std::to_string(threads)), env_of({.envs = 70}));
    trainer.advance(770, [&] {
      EXPECT_EQ(team_size(), threads);
      return false;
    });
    EXPECT_TRUE(trainer.take_metrics().contains("actor_loss"));
    return weights_of(trainer);
  };
  const std::vector<double> alone = weights_with(1);
  for (const int threads : {2, 3, 8}) EXPECT_TRUE(weights_with(threads) == alone) << threads;
}

TEST_P(Repeating, HowARunIsCutIntoCallsChangesNothing) {
  const Config settings = config("steps=200 lr_schedule=cosine normalize_observations=true");
  const Task task{.envs = 3};
  const Trainer whole = trained(settings, task, 200);

  Trainer pieces(settings, env_of(task));
  for (int i = 0; i < 10; ++i) {
    pieces.advance(20);
    evaluate(pieces.policy(), *env_of(task), 2);
    if (!is_apg()) value_of(pieces, {0.5F, 0});
    pieces.take_metrics();
  }
  EXPECT_EQ(pieces.steps(), whole.steps());
  EXPECT_EQ(weights_of(pieces), weights_of(whole));

  Trainer stopped(settings, env_of(task));
  int calls = 0;
  int stops = 0;
  const auto now_and_then = [&] { return ++calls % 3 == 0; };
  while (!stopped.impl().advance_to(200, now_and_then)) ++stops;
  EXPECT_GT(stops, 30);
  EXPECT_EQ(weights_of(stopped), weights_of(whole));
}

TEST_P(Repeating, NeighbouringSeedsShareNoStream) {
  std::set<float> goals;
  std::set<float> actions;
  for (const char* seed : {"seed=0", "seed=1"}) {
    std::vector<Step> log;
    trained(config(seed), {.envs = 4, .log = &log}, 4);
    for (const Step& step : log) {
      goals.insert(step.place.goal);
      actions.insert(step.action[0]);
    }
  }
  EXPECT_EQ(goals.size(), 8U);
  EXPECT_EQ(actions.size(), 8U);
}

TEST_P(Repeating, UsersCodeNeverRunsWithFlushToZero) {
  Task task;
  task.after_step = [](const EnvOutput&) { EXPECT_TRUE(has_denormals()); };
  Teacher teacher;
  if (is_ppo()) {
    teacher = [](const TeacherInput&, std::span<float> actions) {
      EXPECT_TRUE(has_denormals());
      std::ranges::fill(actions, 0);
    };
  }
  Trainer trainer(config("threads=2"), env_of(task), teacher);
  trainer.advance(70, [] {
    EXPECT_TRUE(has_denormals());
    return false;
  });
  trainer.set_env_parameter("bonus", 1e38);
  EXPECT_THROW(trainer.advance(200), TrainingError);
  EXPECT_TRUE(has_denormals());
}

TEST_P(Repeating, FineTuningStartsFromThePolicyAndItsShape) {
  const Scratch scratch;
  const std::string path = scratch / "path";
  const std::string shape = "actor_hidden=7,5 activation=elu normalize_observations=true";
  const Policy source = trained(config(shape + " learning_rate=0.01"), {}, 100).policy();
  source.save(path);

  Config settings = config("seed=5 learning_rate=0.01");
  settings.initial_policy = path;
  EXPECT_THAT(error_of<ConfigError>([&] { trained(settings, {}, 0); }),
              HasSubstr("initial_policy has actor_hidden = [7, 5], but this run has [16]"));
  settings.actor_hidden.reset();
  settings.actor_gru.reset();
  Task wider;
  wider.spec.observation_size = 3;
  EXPECT_THAT(error_of<ConfigError>([&] { trained(settings, wider, 0); }),
              HasSubstr("initial_policy takes"));

  Trainer trainer = trained(settings, {}, 0);
  const PolicyData start = trainer.policy().data();
  EXPECT_EQ(action_of(trainer.policy(), {0.3F, 0.5F}), action_of(source, {0.3F, 0.5F}));
  EXPECT_EQ(start.weights, source.data().weights);
  if (GetParam().starts_with("td3")) {
    EXPECT_EQ(state_of(trainer, "actor_target."), state_of(trainer, "actor."));
  }

  // A checkpoint no longer needs the file.
  trainer.advance(40);
  trainer.save(path);
  Trainer resumed = Trainer::load(path, env_of({}));
  trainer.advance(60);
  resumed.advance(60);
  EXPECT_EQ(weights_of(resumed), weights_of(trainer));
  EXPECT_NE(trainer.policy().data().weights.at("output.weight"), start.weights.at("output.weight"));
  EXPECT_NEAR(trainer.policy().data().observation_mean.at(0), start.observation_mean.at(0), 0.01);
}

INSTANTIATE_TEST_SUITE_P(Each, Repeating, kEveryLearner, learner_name);

TEST(FineTuning, Td3ContinuesFromASacPolicy) {
  const Scratch scratch;
  const std::string path = scratch / "path";
  const Policy source = trained(configure("sac", "learning_rate=0.01"), {}, 100).policy();
  source.save(path);
  Config config = configure("td3");
  config.initial_policy = path;
  EXPECT_NEAR(action_of(trained(config, {}, 0).policy(), {0.3F, 0.5F})[0],
              action_of(source, {0.3F, 0.5F})[0], 1e-6);
}

TEST(Fork, AChildTrainsOnWithoutItsParentsThreads) {
#if defined(__SANITIZE_THREAD__)
  GTEST_SKIP() << "ThreadSanitizer allows no threads after a fork";
#endif
  const Config config = configure("sac", "threads=2");
  const std::vector<double> expected = weights_of(trained(config, {}, 100));
  std::optional<Trainer> trainer = trained(config, {}, 0);
  // A thread that is still starting may hold AddressSanitizer's malloc lock, which a fork leaves
  // locked for ever. Once all have met, all have started.
  trainer->advance(50, [] {
    std::latch everyone(team_size());
    parallel_for(team_size(), [&](int) { everyone.arrive_and_wait(); });
    return false;
  });
  const pid_t child = fork();
  ASSERT_GE(child, 0);
  if (child == 0) {
    alarm(60);  // a hang becomes a failure
    trainer->advance(50);
    const bool is_same = weights_of(*trainer) == expected;
    trainer.reset();
    _exit(is_same ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  trainer->advance(50);
  EXPECT_EQ(weights_of(*trainer), expected);
}

}  // namespace
}  // namespace alula::probe
