// What environments get from the Trainer and from evaluation, and what they may do to them.

#include <cmath>
#include <limits>
#include <map>
#include <set>

#include "alula/evaluate.h"
#include "train/probe.h"

namespace alula::probe {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr float kInfinity = std::numeric_limits<float>::infinity();

/// Checks the logged actions against the policy, which runs through each episode on its own.
void expect_actions_of(const Policy& policy, std::span<const Step> log) {
  ASSERT_FALSE(log.empty());
  std::map<int, PolicyState> states;
  for (const Step& step : log) {
    if (step.place.time == 0) states.insert_or_assign(step.place.env, PolicyState(policy));
    std::vector<float> action(step.action.size());
    policy.act(step.observation, action, states.at(step.place.env));
    ASSERT_THAT(step.action, testing::Pointwise(testing::FloatNear(1e-4F), action))
        << "environment " << step.place.env << ", time " << step.place.time;
  }
}

class Collection : public LearnerTest {};

TEST_P(Collection, ANumberThatIsNotFiniteIsNamedAndChangesNothing) {
  struct Fault {
    std::span<float> EnvOutput::*array;
    int index;
    float value;
    const char* words;
  };
  const float nan = std::nanf("");
  for (const Fault& fault :
       {Fault{&EnvOutput::observation, 3, nan, "NaN at step 70, in element 1 (time) of its obs"},
        Fault{&EnvOutput::reward, 1, -kInfinity, "infinity at step 70, in element 0 of its reward"},
        Fault{&EnvOutput::privileged, 5, kInfinity, "element 2 of its privileged observation"},
        Fault{&EnvOutput::final_observation, 2, nan, "element 0 (goal) of its last observation"},
        Fault{&EnvOutput::final_privileged, 3, nan, "element 0 of its last privileged"}}) {
    bool is_armed = false;
    Task task;
    task.set_episodes(2, false);
    task.spec.privileged_size = 3;
    task.spec.observation_names = {"goal", "time"};
    task.after_step = [&](const EnvOutput& output) {
      if (std::exchange(is_armed, false)) (output.*fault.array)[fault.index] = fault.value;
    };
    const std::string own = is_apg() ? "actor_observation=privileged" : "normalize_rewards=true";
    Trainer trainer = trained(config("normalize_observations=true " + own), task, 70);
    const auto snapshot = [&] {
      return std::tuple(trainer.policy().data(), state_of(trainer, "actor_"),
                        state_of(trainer, "critic"), state_of(trainer, "return_moments"));
    };
    const auto before = snapshot();

    is_armed = true;
    EXPECT_THAT(error_of<TrainingError>([&] { trainer.advance(10); }),
                AllOf(HasSubstr("environment 1 "), HasSubstr(fault.words)));
    EXPECT_TRUE(snapshot() == before);

    trainer.advance(130);
    EXPECT_EQ(trainer.steps(), 200);
    for (const double value : state_of(trainer)) ASSERT_TRUE(std::isfinite(value));
  }
}

TEST_P(Collection, LastObservationsOfRunningEpisodesAreNotRead) {
  Task task;
  task.after_step = [](const EnvOutput& output) {
    for (std::size_t i = 0; i < output.final_observation.size(); ++i) {
      const bool has_ended = output.terminated[i / 2] != 0 || output.truncated[i / 2] != 0;
      if (!has_ended) output.final_observation[i] = std::nanf("");
    }
  };
  EXPECT_EQ(weights_of(trained(config(), task, 100)), weights_of(trained(config(), {}, 100)));
}

TEST_P(Collection, AnOverflowingLossNeverReachesTheWeights) {
  Trainer trainer = trained(config(), {}, 64);
  trainer.set_env_parameter("bonus", 1e38);
  EXPECT_THAT(error_of<TrainingError>([&] { trainer.advance(200); }), HasSubstr("not finite"));
  for (const double weight : weights_of(trainer)) ASSERT_LT(std::abs(weight), 10);
}

TEST_P(Collection, AnExceptionReachesTheCallerAndTrainingGoesOnWithNewEpisodes) {
  struct Unplugged {};
  std::vector<Step> log;
  int calls = 0;
  Task task{.log = &log};
  task.set_episodes(50, false);
  task.after_step = [&](const EnvOutput&) {
    if (++calls == 21) throw Unplugged();
  };
  Trainer trainer(config("threads=2"), env_of(task));
  EXPECT_THROW(trainer.advance(100), Unplugged);
  EXPECT_EQ(trainer.steps(), 40);
  log.clear();
  trainer.advance(100);
  EXPECT_EQ(trainer.steps(), 140);
  EXPECT_EQ(log.front().place.time, 0);
  EXPECT_EQ(trainer.take_metrics().at("episode_length"), 50);
}

/// A differentiable task skips no step, and apg does not explore.
class ModelFreeCollection : public LearnerTest {};

TEST_P(ModelFreeCollection, SkippedStepsReachNothing) {
  const auto weights_with = [](float filler) {
    std::vector<Step> log;
    Task task{.filler = filler, .log = &log};
    task.length = [](const Place& at) { return 2 + at.env; };
    task.reward = [](const Place&, std::span<const float>) { return 0.5F; };
    Trainer trainer =
        trained(config("normalize_observations=true normalize_rewards=true"), task, 150);
    EXPECT_EQ(trainer.steps(), std::ssize(log));
    const Metrics metrics = trainer.take_metrics();
    EXPECT_NEAR(metrics.at("episode_length"), 2.43, 0.05);  // 4 short ones for every 3 long ones
    EXPECT_EQ(metrics.at("episode_return"), metrics.at("episode_length") / 2);

    const Scratch scratch;
    const std::string path = scratch / "path";
    trainer.save(path);
    Trainer resumed = Trainer::load(path, env_of(task));
    resumed.advance(50);
    return weights_of(resumed);
  };
  EXPECT_EQ(weights_with(0), weights_with(1e6F));
}

TEST_P(ModelFreeCollection, ActionsStayWithinTheBoundsAndAreStoredInOneUnit) {
  std::vector<Step> log;
  Task task{.log = &log};
  task.spec.action_low = {0, -2, 3};
  task.spec.action_high = {10, -1, 3};
  const Trainer trainer =
      trained(config(is_ppo() ? "initial_std=2" : "learning_starts=100"), task, 200);
  std::set<float> first;
  for (const Step& step : log) {
    first.insert(step.action[0]);
    ASSERT_THAT(step.action,
                ElementsAre(testing::FloatNear(5, 5), testing::FloatNear(-1.5, 0.5), 3));
  }
  EXPECT_LT(*first.begin(), 2);
  EXPECT_GT(*first.rbegin(), 8);
  if (is_ppo()) return;

  // A record is the observation, the action and the reward. The first is from the warm-up.
  const std::vector<double> record = state_of(trainer, "replay.records");
  EXPECT_NEAR(record[2], log[0].action[0] / 5 - 1, 1e-6);
  EXPECT_NEAR(record[3], log[0].action[1] * 2 + 3, 1e-6);
}

TEST_P(Collection, ANewActorStartsNearTheRestAction) {
  Task task;
  task.spec = {.observation_size = 2, .action_low = {0}, .action_high = {10}, .rest_action = {8}};
  EXPECT_NEAR(action_of(trained(config(), task, 0).policy(), {0.5F, 0.5F})[0], 8, 0.5);
}

TEST_P(Collection, ALoneSampleGivesFiniteResults) {
  std::vector<std::string> sizes = {"batch_size=1 buffer_size=1 learning_starts=0"};
  if (is_ppo()) sizes = {"n_steps=65 batch_size=64", "n_steps=1 batch_size=1", "n_steps=1"};
  if (is_apg()) sizes = {"n_steps=1"};
  for (const std::string& keys : sizes) {
    const Config settings = config("normalize_observations=true " + keys);
    Trainer trainer = trained(settings, {.envs = 1}, 130);
    for (const double value : state_of(trainer)) ASSERT_TRUE(std::isfinite(value)) << keys;
    for (const auto& [name, value] : trainer.take_metrics())
      EXPECT_TRUE(std::isfinite(value)) << name;
    EXPECT_NE(weights_of(trainer), weights_of(trained(settings, {.envs = 1}, 0)));
  }
}

TEST_P(Collection, EvaluationResetsOnlyTheMemoryOfEpisodesThatEnd) {
  std::vector<Step> log;
  Task task{.envs = 3};
  task.length = [](const Place& at) { return 1 + 3 * at.env; };
  const Policy policy = trained(config("learning_rate=0.02"), task, 200).policy();
  task.log = &log;
  for (const std::optional<float> filler : {std::optional<float>(), std::optional<float>(9)}) {
    task.filler = filler;
    EXPECT_THAT(evaluate(policy, *env_of(task), 5).lengths, ElementsAre(1, 4, 7, 1, 4));
    expect_actions_of(policy, std::exchange(log, {}));
  }
}

INSTANTIATE_TEST_SUITE_P(Each, Collection, kEveryLearner, learner_name);
INSTANTIATE_TEST_SUITE_P(Each, ModelFreeCollection, kModelFree, learner_name);

// Without noise and learning, the actor in training must be the policy.
TEST(Memory, IsTheSameInTrainingAsInThePolicy) {
  for (const auto& [learner, quiet] :
       {std::pair("td3_gru", "exploration_noise=0 learning_starts=0"),
        std::pair("ppo_gru", "initial_std=1e-6 n_steps=5"), std::pair("apg_gru", "n_steps=5")}) {
    std::vector<Step> log;
    Task task{.envs = 3, .log = &log};
    task.length = [](const Place& at) { return 1 + 6 * at.env; };
    const std::string keys = "learning_rate=0 normalize_observations=false actor_gru=8,4 ";
    Trainer trainer(configure(learner, keys + quiet), env_of(task));
    StateAccess(trainer.impl()).write("actor.output.weight", std::vector(16, 0.4));
    StateAccess(trainer.impl()).write("actor.gru.1.initial_state", {0.5, -0.5, 0.9, 0.1});
    trainer.advance(57);
    trainer.restart_episodes();
    trainer.advance(60);
    expect_actions_of(trainer.policy(), log);
  }
}

TEST(Memory, ARecurrentActorTakesOverWithNewEpisodes) {
  for (const std::string learner : {"sac", "sac_gru", "td3", "td3_gru"}) {
    std::vector<Step> log;
    Task task{.log = &log};
    task.set_episodes(100, false);
    trained(configure(learner), task, 30);
    EXPECT_EQ(log[19].place.time, 9);
    EXPECT_EQ(log[20].place.time, learner.ends_with("_gru") ? 0 : 10) << learner;
  }
}

TEST(Ppo, TheNormalizerStandsStillWithinAnIteration) {
  for (const char* learner : {"ppo", "ppo_gru"}) {
    Task task;
    task.observe = [](const Place& at, std::span<float> row) {
      std::ranges::fill(row, 5 + at.goal);
    };
    Trainer trainer = trained(configure(learner, "learning_rate=0"), task, 128);
    const Metrics metrics = trainer.take_metrics();
    EXPECT_LT(metrics.at("kl"), 1e-10);
    EXPECT_EQ(metrics.at("clip_fraction"), 0);
    EXPECT_NEAR(trainer.policy().data().observation_mean.at(0), 5, 0.4);
  }
}

TEST(Ppo, ScoresItsUnclippedSample) {
  std::vector<Step> log;
  const Trainer trainer = trained(configure("ppo", "initial_std=3"), {.log = &log}, 32);
  const std::vector<double> stored = state_of(trainer, "rollout.action");
  EXPECT_GT(*std::ranges::max_element(stored), 2);
  for (std::size_t i = 0; i < log.size(); ++i) {
    EXPECT_EQ(log[i].action[0], std::clamp(stored[i], -1.0, 1.0));
  }
}

TEST(Metrics, AreMeansOverTheEpisodesSinceTheLastCall) {
  Task task;
  task.spec.metrics = {{"mean"}, {"rms", true}};
  task.length = [](const Place& at) { return 2 + 2 * at.env; };
  task.terminates = [](const Place& at) { return at.env == 1; };
  task.reward = [](const Place&, std::span<const float>) { return 3.0F; };
  Trainer trainer = trained(configure("sac", "reward_scale=10"), task, 8);
  EXPECT_EQ(trainer.take_metrics(), (Metrics{{"episode_length", 8.0 / 3},
                                             {"episode_return", 8},
                                             {"terminated_share", 1.0 / 3},
                                             {"task/mean", 8.0 / 3},
                                             {"task/rms", std::sqrt(8.0)}}));
  EXPECT_THAT(trainer.take_metrics(), testing::IsEmpty());
}

TEST(Curriculum, AChangeHoldsFromTheNextStepAndOutlivesACheckpoint) {
  Task task;
  task.set_episodes(2, false);
  task.reward = [](const Place&, std::span<const float>) { return 0.0F; };
  Trainer trainer = trained(configure("td3", "env.bonus=1"), task, 2);
  trainer.set_env_parameter("bonus", 5.0);
  EXPECT_THROW(trainer.set_env_parameter("malus", 1.0), ConfigError);
  EXPECT_EQ(trainer.config().env, (Parameters{{"bonus", 5.0}}));
  trainer.advance(2);
  EXPECT_EQ(trainer.take_metrics().at("episode_return"), 6);

  const Scratch scratch;
  const std::string path = scratch / "path";
  trainer.save(path);
  Trainer resumed = Trainer::load(path, env_of(task));
  resumed.advance(4);
  EXPECT_EQ(resumed.take_metrics().at("episode_return"), 10);
}

TEST(Curriculum, ABuiltInTaskTakesAChangeAsIfItHadBeenSetFromTheStart) {
  Trainer changed(configure("sac", "task=pendulum"));
  Trainer direct(configure("sac", "task=pendulum env.g=3"));
  changed.set_env_parameter("g", 3.0);
  EXPECT_THROW(changed.set_env_parameter("g", std::string("low")), ConfigError);
  changed.advance(50);
  direct.advance(50);
  EXPECT_TRUE(changed.policy().data() == direct.policy().data());
}

TEST(Evaluation, ShortEpisodesAreNotFavoured) {
  Task task;
  task.length = [](const Place& at) { return at.env == 0 ? 1 : 100; };
  task.terminates = [](const Place& at) { return at.env == 0; };
  task.reward = [](const Place&, std::span<const float>) { return 2.0F; };
  const Policy policy = trained(configure("sac"), task, 0).policy();
  const Evaluation result = evaluate(policy, *env_of(task), 4);
  EXPECT_THAT(result.returns, ElementsAre(2, 200, 2, 200));
  EXPECT_EQ(result.mean_return, 101);
  EXPECT_EQ(result.std_return, 99);
  EXPECT_EQ(result.mean_length, 50.5);
  EXPECT_EQ(result.terminated_share, 0.5);
  EXPECT_THAT(evaluate(policy, *env_of(task), 1).lengths, ElementsAre(1));
}

TEST(Evaluation, RefusesWhatDoesNotFitAndNamesANaN) {
  Task task;
  const Policy policy = trained(configure("sac"), task, 0).policy();
  const auto run = [&] { evaluate(policy, *env_of(task), 2); };
  EXPECT_THAT(error_of<ConfigError>([&] { evaluate(policy, *env_of(task), 0); }),
              HasSubstr("episodes"));
  EXPECT_THAT(error_of<ConfigError>([&] { evaluate(policy, 2); }),
              HasSubstr("pass its environment"));
  task.after_step = [](const EnvOutput& output) { output.reward[1] = std::nanf(""); };
  EXPECT_THAT(error_of<TrainingError>(run), HasSubstr("environment 1 gave NaN"));
  task.spec.action_high = {2};
  EXPECT_THAT(error_of<ConfigError>(run), HasSubstr("actions from [-1] to [1]"));
  task.spec.observation_size = 3;
  EXPECT_THAT(error_of<ConfigError>(run), HasSubstr("2 elements, but the task's has 3"));
}

TEST(Setup, AnEnvironmentThatCannotBeTrainedIsRefusedWithTheReason) {
  const auto refusal = [](const Config& config, const std::function<void(EnvSpec&)>& change) {
    Task task;
    change(task.spec);
    return error_of<ConfigError>([&] { trained(config, task, 0); });
  };
  const Config sac = configure("sac");
  const auto as_it_is = [](EnvSpec&) {};
  const auto team = [](EnvSpec& spec) { spec.agents = 3; };
  EXPECT_THAT(refusal(sac, team), HasSubstr("3 agents, which sac cannot train; use ppo"));
  EXPECT_THAT(refusal(configure("td3"), team), HasSubstr("td3 cannot train"));
  EXPECT_THAT(refusal(sac, [](EnvSpec& spec) { spec.action_high = {kInfinity}; }),
              HasSubstr("action element 0 by [-1, inf]"));
  EXPECT_THAT(refusal(sac, [](EnvSpec& spec) { spec.action_low = {2}; }), HasSubstr("[2, 1]"));
  EXPECT_THAT(refusal(sac, [](EnvSpec& spec) { spec.action_low = {}; }), HasSubstr("action_low"));
  EXPECT_THAT(refusal(sac, [](EnvSpec& spec) { spec.rest_action = {4}; }), HasSubstr("outside"));
  EXPECT_THAT(refusal(sac, [](EnvSpec& spec) { spec.observation_size = 0; }),
              HasSubstr("observation_size"));
  EXPECT_THAT(refusal(configure("sac", "n_envs=5"), as_it_is), HasSubstr("has 2 instances"));
  EXPECT_THAT(refusal(configure("sac", "actor_observation=privileged"), as_it_is),
              HasSubstr("needs a task with a privileged observation"));
}

}  // namespace
}  // namespace alula::probe
