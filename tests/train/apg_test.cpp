// What apg has beside its gradient, and beside what the suites on every learner hold.

#include <cmath>

#include "algorithms/learner.h"
#include "alula/evaluate.h"
#include "alula/tasks.h"
#include "run/sizing.h"
#include "train/probe.h"
#include "train/sealed_device.h"

namespace alula::probe {
namespace {

using testing::AllOf;
using testing::HasSubstr;

Trainer trained_on_built_in(const Config& config, std::int64_t steps,
                            const Backend& backend = cpu_backend()) {
  Trainer trainer(std::make_unique<Trainer::Impl>(TrainerParts{
      .config = config, .env = {}, .teacher = {}, .teacher_policy = {}, .backend = backend}));
  trainer.advance(steps);
  return trainer;
}

// Hanging costs about 1,200 an episode, and the best policy 145.
TEST(Apg, ThePresetSwingsThePendulumUp) {
  Trainer trainer({.task = "pendulum", .algorithm = "apg"});
  trainer.advance(trainer.config().steps.value_or(0));
  EXPECT_GT(evaluate(trainer.policy(), 100).mean_return, -300);
}

// Without memory it would cost 1/3 in each step but the first, which is 0.83 an episode.
TEST(Apg, AGruLearnsToKeepWhatItSawOnce) {
  Task task;
  task.observe = [](const Place& at, std::span<float> row) {
    row[0] = at.time == 0 ? at.goal : 0;
    row[1] = at.time == 0 ? 1 : 0;
  };
  const Trainer trainer = trained(configure("apg_gru", "previous_action=false"), task, 6000);
  EXPECT_GT(evaluate(trainer.policy(), *env_of(task), 100).mean_return, -0.1);
}

TEST(Apg, TheRateWarmsUpAndFollowsTheScheduleFromEachWindowsStart) {
  Trainer trainer(
      configure("apg", "steps=80 lr_schedule=linear lr_warmup_updates=4 learning_rate=1"),
      env_of({}));
  for (const double rate : {0.25 * 1, 0.5 * 0.8, 0.75 * 0.6, 0.4, 0.2}) {
    trainer.advance(16);
    EXPECT_NEAR(trainer.take_metrics().at("actor_learning_rate"), rate, 1e-9);
  }
}

TEST(Apg, DifficultyRisesInAStraightLineAndEvaluationHasItInFull) {
  const auto goals_with = [](const std::string& keys) {
    std::vector<Step> log;
    Task task{.envs = 1, .log = &log};
    task.set_episodes(1, false);
    evaluate(trained(configure("apg", "steps=20 " + keys), task, 20).policy(), *env_of(task), 1);
    return log;
  };
  const std::vector<Step> full = goals_with("");
  const std::vector<Step> rising = goals_with("curriculum_fraction=0.5");
  ASSERT_EQ(rising.size(), 21U);
  for (int i = 0; i <= 20; ++i) {  // each episode is drawn in the step before it
    EXPECT_NEAR(rising[i].place.goal / full[i].place.goal, std::clamp(i - 1, 0, 10) / 10.0, 1e-6);
  }
}

TEST(Apg, LogsItsOwnMetricsAndNoOthers) {
  std::vector<std::string> names;
  for (const auto& each : trained(configure("apg"), {}, 16).take_metrics()) {
    names.push_back(each.first);
  }
  EXPECT_THAT(names, testing::ElementsAre("actor_grad_norm", "actor_learning_rate", "actor_loss",
                                          "clip_fraction", "episode_length", "episode_return",
                                          "terminated_share"));
}

TEST(Apg, ARunShorterThanAWindowSaysWhatToLower) {
  EXPECT_THAT(trained(configure("apg", "steps=14"), {}, 14).impl().result_warning(),
              HasSubstr("lower 'n_steps': a window is 8 steps in each of 2 environments"));
}

TEST(Apg, ThreadsThatShareASimulationChangeNothing) {
  const auto state_with = [](int threads) {
    const std::string keys = "task=multirotor n_envs=300 threads=" + std::to_string(threads);
    return weights_of(trained_on_built_in(configure("apg_gru", keys), 300 * 8 * 3));
  };
  const std::vector<double> alone = state_with(1);
  for (const int threads : {2, 3}) EXPECT_TRUE(state_with(threads) == alone) << threads;
}

TEST(Apg, ASimulationReachesItsTapeOnlyThroughTheDevice) {
  const Config config = configure("apg_gru", "task=pendulum-position n_envs=3 env.episode_steps=5");
  PortableDevice portable;
  SealedDevice sealed;
  EXPECT_EQ(weights_of(trained_on_built_in(config, 72, sealed.backend())),
            weights_of(trained_on_built_in(config, 72, {&portable, allocate_zeroed, {}, true})));
}

TEST(Apg, TheMemoryEstimateCountsTheTape) {
  const auto bytes_with = [](int steps) {
    std::size_t asked = 0;
    const Backend counting{&cpu_device(),
                           [&](std::size_t size) { return allocate_zeroed(asked = size); }};
    const Config config =
        configure("apg", "task=multirotor n_envs=64 n_steps=" + std::to_string(steps));
    const Trainer trainer = trained_on_built_in(config, 0, counting);
    const double bytes = RunSize(trainer.impl().settings(), trainer.impl().learner->problem).bytes;
    EXPECT_NEAR(bytes / static_cast<double>(asked), 1, 0.02);
    return bytes;
  };
  const std::unique_ptr<Env> env = make_task("multirotor", 1);
  const std::size_t state = StateAccess(*env).read_all().size();
  EXPECT_GT((bytes_with(200) - bytes_with(100)) / (100 * 64), 1.0 * sizeof(float) * state);
}

TEST(Apg, RefusesWhatItCannotDoWithWhatToUse) {
  for (const std::string task : {"mountain-car", "recall"}) {
    EXPECT_THAT(error_of<ConfigError>([&] { Trainer(configure("apg", "task=" + task)); }),
                AllOf(HasSubstr("this task has none"), HasSubstr("use ppo, sac or td3")));
  }
  EXPECT_THAT(error_of<ConfigError>([] { Trainer(configure("apg", "task=bottleneck")); }),
              HasSubstr("which apg cannot train; use ppo"));
  const Teacher teacher = [](const TeacherInput& /*input*/, std::span<float> /*actions*/) {};
  EXPECT_THAT(error_of<ConfigError>([&] { trained(configure("apg"), {}, 0, teacher); }),
              HasSubstr("apg cannot learn from a teacher; use ppo"));
  EXPECT_THAT(error_of<ConfigError>([] {
                value_of(trained(configure("apg"), {}, 0), {0, 0});
              }),
              HasSubstr("apg has no critic"));
}

class ApgAnd : public LearnerTest {
 protected:
  /// The action of a trained `from`, and that of a `to` that starts from it and can then train.
  static std::pair<float, float> actions_across(const std::string& from, const std::string& to) {
    const Scratch scratch;
    const Policy source = trained(configure(from, "learning_rate=0.01"), {}, 600).policy();
    source.save(scratch / "policy");
    Config config = configure(to);
    config.initial_policy = scratch / "policy";
    Trainer trainer = trained(config, {}, 0);
    const std::vector<float> seen = {0.6F, 0};
    const float first = action_of(trainer.policy(), seen)[0];
    trainer.advance(64);
    EXPECT_NE(action_of(trainer.policy(), seen)[0], first);
    EXPECT_GT(std::abs(first), 0.1) << "too small to tell a tanh from a clip";
    return {action_of(source, seen)[0], first};
  }

  static std::string apg() { return GetParam().ends_with("_gru") ? "apg_gru" : "apg"; }

  /// SAC and TD3 take the tanh of the output that apg and PPO clip.
  static float as_other(float clipped) { return is_ppo() ? clipped : std::tanh(clipped); }
};

TEST_P(ApgAnd, EachFineTunesTheOthersPolicy) {
  const auto [theirs, continued] = actions_across(GetParam(), apg());
  EXPECT_NEAR(theirs, as_other(continued), 1e-5);
  const auto [ours, handed_over] = actions_across(apg(), GetParam());
  EXPECT_NEAR(handed_over, as_other(ours), 1e-5);
}

INSTANTIATE_TEST_SUITE_P(Each, ApgAnd, kModelFree, learner_name);

}  // namespace
}  // namespace alula::probe
