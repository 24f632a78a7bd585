// A program of its own, because what it registers stays registered.

#include "alula/evaluate.h"
#include "alula/program.h"
#include "alula/trainer.h"
#include "tasks/rig.h"

namespace alula {
namespace {

struct Plain {
  int size = 1;

  EnvSpec spec() const {
    return {.observation_size = size, .action_low = {-1}, .action_high = {1}};
  }
  static int time_limit() { return 5; }
  static void reset(Random& /*random*/) {}
  static StepResult step(std::span<const float> /*action*/, Random& /*random*/) { return {1}; }
  static void observe(std::span<float> observation) { std::ranges::fill(observation, 0.0F); }
};

struct Tunable : Plain {
  float reward = 1;

  StepResult step(std::span<const float> /*action*/, Random& /*random*/) const { return {reward}; }
  void set_parameter(const std::string& key, const Parameter& value) {
    if (key == "size") size = static_cast<int>(as_number(value));
    if (key == "reward") reward = static_cast<float>(as_number(value));
  }
};

TEST(RegisterTask, RefusesANameThatIsBadOrTaken) {
  register_task("Plain_2-b", Plain{});
  for (const char* name : {"Plain_2-b", "pendulum", "quadrotor"}) {
    EXPECT_THAT([&] { register_task(name, Plain{}); }, is_refused("registered already"));
  }
  for (const std::string& name : std::vector<std::string>{
           "", "-x", "2d", "_x", "a b", "a/b", "a.toml", "caf\u00e9", std::string(65, 'a')}) {
    EXPECT_THAT([&] { register_task(name, Plain{}); }, is_refused("cannot name a task"));
  }
}

TEST(RegisterTask, RefusesABadSpecOrPresetAndLeavesTheNameFree) {
  const auto with = [](const std::vector<Config>& presets) {
    return [=] { register_task("picky", Plain{}, {.presets = presets}); };
  };
  EXPECT_THAT([] { register_task("picky", Plain{0}); }, is_refused("observation_size"));
  EXPECT_THAT(with({{.steps = 5}}), is_refused("must name its algorithm"));
  EXPECT_THAT(with({{.algorithm = "sac"}, {.algorithm = "SAC"}}), is_refused("must name its"));
  EXPECT_THAT(with({{.algorithm = "dqn"}}), is_refused("dqn"));
  EXPECT_THAT(with({{.algorithm = "sac", .n_epochs = 2}}), is_refused("'n_epochs'"));
  EXPECT_THAT(with({{.algorithm = "sac", .env = {{"x", 1.0}}}}), is_refused("env.x"));
  with({})();
  EXPECT_EQ(make_task("picky", 3)->size(), 3);
}

TEST(RegisterTask, APresetLiesBetweenTheGeneralSettingsAndTheUsers) {
  register_task("tuned", Tunable{},
                {.presets = {{.algorithm = "td3", .gamma = 0.5, .env = {{"reward", 2.0}}},
                             {.algorithm = "ppo", .gamma = 0.6}}});
  const Config first = Config{.task = "tuned"}.resolved();
  EXPECT_EQ(first.algorithm, "td3");
  EXPECT_EQ(first.gamma, 0.5);
  EXPECT_EQ(first.env, (Parameters{{"reward", 2.0}}));
  EXPECT_EQ(first.normalize_observations, true);
  EXPECT_EQ(first.resolved(), first);
  EXPECT_EQ((Config{.task = "tuned", .algorithm = "ppo"}.resolved().gamma), 0.6);
  EXPECT_EQ((Config{.task = "tuned", .algorithm = "sac"}.resolved().gamma), 0.99);
  EXPECT_EQ((Config{.task = "tuned", .gamma = 0.7}.resolved().gamma), 0.7);
  EXPECT_EQ((Config{.task = "tuned", .preset = false}.resolved().normalize_observations), false);
}

TEST(RegisterTask, ServesTheLibraryByName) {
  register_task("tunable", Tunable{});
  Trainer trainer({.task = "tunable", .n_envs = 2, .env = {{"size", 3.0}}});
  EXPECT_EQ(trainer.policy().observation_size(), 3);
  trainer.set_env_parameter("reward", 4.0);
  EXPECT_THROW(trainer.set_env_parameter("size", 9.0), ConfigError);
  EXPECT_EQ(evaluate(trainer.policy(), 2).mean_return, 20);
}

}  // namespace
}  // namespace alula
