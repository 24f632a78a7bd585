#include <cmath>
#include <numbers>

#include "tasks/registry.h"
#include "tasks/rollout.h"

namespace alula {
namespace {

using testing::ElementsAre;
using testing::FloatNear;

Parameters resolve(const Task& task, const Parameters& given) {
  Parameters resolved;
  for (const TaskParameter& entry : task.resolve(given)) resolved[entry.key] = entry.value;
  return resolved;
}

std::vector<std::string> task_names() {
  std::vector<std::string> names;
  for (const Task& task : all_tasks()) names.emplace_back(task.name);
  return names;
}

class EveryTask : public testing::TestWithParam<std::string> {
 protected:
  static const Task& task() { return require_task(GetParam()); }
  static bool flies() { return GetParam().find("rotor") != std::string::npos; }
  static Parameter short_episode() { return flies() ? 0.25 : 25.0; }
  static std::string length_key() { return flies() ? "episode_seconds" : "episode_steps"; }
};
INSTANTIATE_TEST_SUITE_P(Tasks, EveryTask, testing::ValuesIn(task_names()));

TEST_P(EveryTask, NamesEverythingWithItsUnit) {
  const EnvSpec spec = make_task(GetParam(), 1)->spec();
  EXPECT_EQ(spec.name, GetParam());
  EXPECT_EQ(spec.observation_names.size(), spec.observation_size);
  EXPECT_EQ(spec.privileged_names.size(), spec.privileged_size);
  EXPECT_EQ(spec.action_names.size(), spec.action_low.size());
  for (const auto& names : {spec.observation_names, spec.privileged_names, spec.action_names}) {
    EXPECT_THAT(names, testing::Each(testing::MatchesRegex("[a-z0-9_]+ \\[.+\\]")));
  }
  for (const TaskParameter& parameter : task().resolve({})) EXPECT_NE(parameter.help, "");
}

TEST_P(EveryTask, ResolvedParametersResolveToThemselves) {
  const Parameters resolved = resolve(task(), {});
  EXPECT_EQ(resolve(task(), resolved), resolved);
  EXPECT_EQ(Rig(GetParam(), 2, resolved).trace(30, 2), Rig(GetParam(), 2).trace(30, 2));
}

TEST_P(EveryTask, AnInstanceDoesNotDependOnTheBatchSize) {
  const Parameters brief{{length_key(), short_episode()}};
  EXPECT_EQ(Rig(GetParam(), 3, brief).trace(60, 3), Rig(GetParam(), 37, brief).trace(60, 3));
  EXPECT_NE(Rig(GetParam(), 3, brief, 1).trace(1, 3), Rig(GetParam(), 3, brief, 2).trace(1, 3));
}

TEST_P(EveryTask, ContinuesExactlyFromAChangedParameterAndTheListedState) {
  Rig running(GetParam(), 19, {}, 1, TaskMode::kTraining);
  running.trace(33, 0);
  running.env->set_parameter(length_key(), short_episode());
  Rig resumed(GetParam(), 19, {{length_key(), short_episode()}}, 2, TaskMode::kTraining);
  resumed.restore_from(running);
  Rig unchanged(GetParam(), 19, {}, 2, TaskMode::kTraining);
  unchanged.restore_from(running);
  const std::vector<float> trace = running.trace(60, 19);
  EXPECT_EQ(resumed.trace(60, 19), trace);
  EXPECT_NE(unchanged.trace(60, 19), trace);
}

TEST_P(EveryTask, SettingAParameterLeavesRunningEpisodesAlone) {
  Rig changed(GetParam(), 19);
  Rig untouched(GetParam(), 19);
  changed.trace(7, 0);
  untouched.trace(7, 0);
  changed.env->set_parameter(length_key(), 500.0);
  EXPECT_THAT([&] { changed.env->set_parameter(length_key(), -1.0); }, is_refused(length_key()));
  EXPECT_THAT([&] { changed.env->set_parameter("nonsense", 1.0); }, is_refused("env.nonsense"));
  if (GetParam() == "recall") changed.env->set_parameter(length_key(), 40.0);  // it sees the time
  EXPECT_EQ(changed.trace(20, 19), untouched.trace(20, 19));
}

TEST(Registry, SaysWhatIsWrong) {
  const auto pendulum = [](const std::string& key, const Parameter& value) {
    return [=] { make_task("pendulum", 1, {{key, value}}); };
  };
  EXPECT_THAT([] { make_task("pendulm", 1); }, is_refused("did you mean 'pendulum'?"));
  EXPECT_THAT([] { make_task("pendulum", 0); }, is_refused("at least 1"));
  EXPECT_THAT(pendulum("lenght", 1.0), is_refused("'env.lenght'; did you mean 'env.length'?"));
  EXPECT_THAT(pendulum("g", -1.0), is_refused("env.g must be a number from 0 to 1000, not -1"));
  EXPECT_THAT(pendulum("g", std::nan("")), is_refused("env.g must be"));
  EXPECT_THAT(pendulum("g", std::string("ten")), is_refused("not \"ten\""));
  EXPECT_THAT(pendulum("episode_steps", 2.5), is_refused("whole number"));
}

TEST(Registry, NamingATableAnewDropsItsOldKeys) {
  const Parameters base{{"a.x", 1.0}, {"a.y", 2.0}, {"ab", 3.0}};
  EXPECT_EQ(overlay(base, {{"a", true}, {"a.y", 4.0}}),
            (Parameters{{"a", true}, {"a.y", 4.0}, {"ab", 3.0}}));
}

TEST(Pendulum, TakesAStepWorkedOutOnPaper) {
  Rig rig("pendulum", 1, {{"g", 8.0}, {"mass", 0.5}, {"length", 2.0}, {"episode_steps", 2.0}});
  const double quarter = std::numbers::pi / 2;
  rig.at<double>("theta", 0) = 5 * quarter;
  rig.at<double>("theta_dot", 0) = 1;
  rig.step({2});
  const float rate = 1 + (6 + 1.5F * 2) * 0.05F;
  EXPECT_NEAR(rig.out.reward[0], -(quarter * quarter + 0.1 + 0.004), 1e-6);
  EXPECT_THAT(rig.out.observation,
              ElementsAre(FloatNear(-std::sin(rate * 0.05F), 1e-6F),
                          FloatNear(std::cos(rate * 0.05F), 1e-6F), FloatNear(rate, 1e-6F)));
  EXPECT_FALSE(rig.out.has_ended(0));
  rig.step({0});
  EXPECT_TRUE(rig.out.truncated[0] && !rig.out.terminated[0]);
}

TEST(Pendulum, ItsVariantsSeeAPartAndTheirCriticsAll) {
  Rig full("pendulum", 1);
  Rig position("pendulum-position", 1);
  Rig velocity("pendulum-velocity", 1);
  for (Rig* rig : {&full, &position, &velocity}) rig->trace(10, 0);
  const std::vector<float>& state = full.out.observation;
  EXPECT_THAT(position.out.observation, ElementsAre(state[0], state[1]));
  EXPECT_THAT(velocity.out.observation, ElementsAre(state[2]));
  EXPECT_EQ(position.out.privileged, state);
  EXPECT_EQ(velocity.out.privileged, state);
}

TEST(Pendulum, WithADerivativeItSwingsAsThePreciseOneDoes) {
  const Parameters given{{"g", 8.0}, {"mass", 0.5}, {"length", 0.7}, {"episode_steps", 15.0}};
  for (const char* name : {"pendulum", "pendulum-position", "pendulum-velocity"}) {
    auto env = make_task(name, 33, given);
    ASSERT_TRUE(dynamic_cast<Derivative&>(*env).prepare({}));
    Rig differentiable(std::move(env));
    Rig precise(name, 33, given);
    for (const double g : {8.0, 3.0}) {
      for (Rig* rig : {&differentiable, &precise}) rig->env->set_parameter("g", g);
      EXPECT_THAT(differentiable.trace(20, 33),
                  testing::Pointwise(FloatNear(1e-3F), precise.trace(20, 33)));
    }
  }
}

TEST(Pendulum, ItsGradientAgreesWithFiniteDifferences) {
  for (const auto& [name, of_privileged] :
       {std::pair{"pendulum", false}, {"pendulum-position", false}, {"pendulum-velocity", true}}) {
    Rollout rollout(make_task(name, 33, {{"episode_steps", 20.0}}), 30,
                    {.of_privileged = of_privileged});
    rollout.randomize(0.9F, 1);
    for (const int step : {0, 10, 17, 20, 27}) {
      EXPECT_TRUE(rollout.agrees_at(step, 4e-3F, 1e-2)) << name;
    }
  }
}

bool reaches_the_flag(const Parameters& parameters, bool rocks) {
  Rig rig("mountain-car", 1, parameters);
  do {
    rig.step({rocks && rig.out.observation[1] < 0 ? -1.0F : 1.0F});
  } while (!rig.out.has_ended(0));
  EXPECT_FLOAT_EQ(rig.out.reward[0], rig.out.terminated[0] ? 99.9F : -0.1F);
  return rig.out.terminated[0] != 0;
}

TEST(MountainCar, MustRockToReachTheFlag) {
  EXPECT_TRUE(reaches_the_flag({}, true));
  EXPECT_FALSE(reaches_the_flag({}, false));
  EXPECT_TRUE(reaches_the_flag({{"power", 0.01}}, false));
  EXPECT_FALSE(reaches_the_flag({{"episode_steps", 30.0}}, true));
}

TEST(MountainCar, MustPassTheFlagFastEnough) {
  for (const double goal_velocity : {0.0, 0.05}) {
    Rig rig("mountain-car", 1, {{"goal_velocity", goal_velocity}});
    rig.at("position", 0) = 0.44F;
    rig.at("velocity", 0) = 0.03F;
    rig.step({0});
    EXPECT_EQ(rig.out.has_ended(0), goal_velocity == 0);
  }
}

TEST(Recall, ShowsTheGoalOnceAndHoldsThePointForTwentySteps) {
  Rig rig("recall", 1);
  const float x = rig.out.observation[3];
  const float y = rig.out.observation[4];
  for (int step = 1; step <= 20; ++step) {
    rig.step({1, -1});
    EXPECT_THAT(rig.out.observation, ElementsAre(0, 0, step / 40.0F, 0, 0));
    EXPECT_THAT(rig.out.privileged, ElementsAre(0, 0, step / 40.0F, x, y));
    EXPECT_FLOAT_EQ(rig.out.reward[0], -std::hypot(x, y));
  }
  rig.step({1, -0.5});
  EXPECT_THAT(rig.out.observation, ElementsAre(0.1F, -0.05F, 21 / 40.0F, 0, 0));
}

float recall_success(const Parameters& parameters, float miss) {
  Rig rig("recall", 1, parameters);
  const std::vector action{(rig.out.observation[3] + miss) / 2, rig.out.observation[4] / 2};
  for (int step = 0; step < 40; ++step) rig.step(action);
  EXPECT_TRUE(rig.out.terminated[0]);
  return rig.out.metrics[0];
}

TEST(Recall, SucceedsNearTheGoal) {
  EXPECT_EQ(recall_success({}, 0.14F), 1);
  EXPECT_EQ(recall_success({}, 0.16F), 0);
  EXPECT_EQ(recall_success({{"success_radius", 0.2}}, 0.16F), 1);
  EXPECT_EQ(recall_success({{"step_size", 0.01}}, 0), 0);
  EXPECT_EQ(recall_success({{"wait_steps", 39.0}}, 0), 0);
}

}  // namespace
}  // namespace alula
