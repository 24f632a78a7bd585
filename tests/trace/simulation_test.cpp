// What `make_env` makes of a differentiable task.

#include "alula/batch_env.h"
#include "os/parallel.h"
#include "support/simd_targets.h"
#include "tasks/rollout.h"
#include "tasks/statistics.h"

namespace alula {
namespace {

using testing::Each;
using testing::ElementsAre;

/// The least that a task needs. It only moves its numbers about.
struct Shuffle {
  template <class T>
  struct State {
    T left, right;
    std::array<T, 3> queue;
    T kept, copy, overwritten;
  };

  static EnvSpec spec() { return {.observation_size = 9, .action_low = {0}, .action_high = {10}}; }
  static void reset(State<float>& s, Random& /*random*/) { s = {1, 2, {3, 4, 5}, 6, 7, 8}; }

  template <class T>
  static StepOf<T> step(State<T>& s, std::span<const T> action) {
    std::swap(s.left, s.right);
    s.left += s.queue[2];
    s.queue = {action[0], s.queue[0], s.queue[1]};
    s.copy = s.left;
    s.overwritten = -1;
    return {s.right};
  }

  template <class T>
  static void observe(const State<T>& s, std::span<T> seen) {
    std::ranges::copy(std::array{s.left, s.right, s.queue[0], s.queue[1], s.queue[2], s.kept,
                                 s.copy, s.overwritten},
                      seen.begin());
  }
};

TEST(State, MayBeSwappedShiftedCopiedOrLeftAlone) {
  Rig rig(make_env(Shuffle{}, 1));
  EXPECT_THAT(rig.out.observation, ElementsAre(1, 2, 3, 4, 5, 6, 7, 8, 0));
  rig.step({9});
  EXPECT_THAT(rig.out.observation, ElementsAre(7, 1, 9, 3, 4, 6, 7, -1, 0));
  rig.step({0.5});
  EXPECT_THAT(rig.out.observation, ElementsAre(5, 7, 0.5, 9, 3, 6, 5, -1, 0));
  EXPECT_THAT(rig.out.reward, ElementsAre(7));
}

// An action reaches `left` three steps later, and from the next one on is every second reward.
TEST(State, CarriesTheGradientThroughAllOfThat) {
  Rollout rollout(make_env(Shuffle{}, 1), 9, {.reward_weight = -2});
  rollout.play();
  EXPECT_EQ(rollout.gradient(),
            (Rollout::Steps{{-30}, {-20}, {-20}, {-10}, {-10}, {0}, {0}, {0}, {0}}));
}

/// A noisy mass on a spring, with every optional member.
struct Spring {
  template <class T>
  struct State {
    T position, velocity, stiffness, difficulty, effort;
  };

  float push = 3;
  float noise = 0.1F;
  float limit = 1.2F;
  int steps = 12;
  int agents = 1;

  EnvSpec spec() const {
    return {.observation_size = 2,
            .privileged_size = 4,
            .agents = agents,
            .action_low = {-1, 0},
            .action_high = {push, 2},
            .metrics = {{"effort"}}};
  }
  int time_limit() const { return steps; }

  static void reset(State<float>& s, Random& random, float difficulty) {
    s.position = random.uniform(-1, 1);
    s.stiffness = random.uniform(1, 2);
    s.difficulty = difficulty;
  }

  template <class T>
  StepOf<T> step(State<T>& s, std::span<const T> action, auto& context) const {
    s.velocity +=
        0.2F * (action[0] - s.stiffness * math::sin(s.position) - action[1] * s.velocity) +
        noise * s.velocity * context.normal();
    s.position += 0.2F * s.velocity;
    s.effort += action[0] * action[0];
    return {.reward = -s.position * s.position - 0.01F * context.steps * action[0],
            .terminated = math::abs(s.position) > limit};
  }

  template <class T>
  void observe(const State<T>& s, std::span<T> seen, auto& context) const {
    seen[0] = s.position * (1 + noise * context.normal());
    seen[1] = context.steps;
  }

  template <class T>
  static void observe_privileged(const State<T>& s, std::span<T> seen) {
    std::ranges::copy(std::array{s.position, s.velocity, s.stiffness, s.difficulty}, seen.begin());
  }

  static void metrics(const State<float>& s, std::span<float> figures) { figures[0] = s.effort; }

  void set_parameter(const std::string& key, const Parameter& value) {
    (key == "push" ? push : noise) = static_cast<float>(as_number(value));
    if (noise < 0) throw ConfigError("the noise cannot be negative");
  }
};

TEST(Simulation, StepsAsTheSameEquationsDoOnPlainNumbers) {
  struct {
    double steps = 0;
    static double normal() { return 0; }
  } context;
  const Spring task{.noise = 0};
  for (const int count : {1, 31, 33, 300}) {
    test::on_each_target([&] {
      Rig rig(make_env(task, count));
      std::vector<Spring::State<double>> states(count);
      std::vector<int> ages(count);
      std::array<int, 2> endings{};
      Random random(5);
      for (int step = 0; step < 40; ++step) {
        std::vector<float> actions;
        for (int i = 0; i < count; ++i) {
          const float* seen = &rig.out.privileged[std::size_t{4} * i];
          if (ages[i] == 0) states[i] = {seen[0], 0, seen[2], 1, 0};
          ASSERT_NEAR(seen[1], states[i].velocity, 1e-5);
          ASSERT_EQ(rig.out.observation[2 * i + 1], ages[i]);
          actions.insert(actions.end(), {random.uniform(-1, 3), random.uniform(0, 2)});
        }
        rig.out.step(*rig.env, actions);
        for (std::size_t i = 0; i < states.size(); ++i) {
          context.steps = ++ages[i];
          const std::array<double, 2> action{actions[2 * i], actions[2 * i + 1]};
          const StepOf<double> result = task.step<double>(states[i], action, context);
          ASSERT_NEAR(rig.out.reward[i], result.reward, 1e-5);
          ASSERT_EQ(rig.out.terminated[i], result.terminated);
          ASSERT_EQ(rig.out.truncated[i], ages[i] == task.steps);
          if (!rig.out.has_ended(i)) continue;
          ++endings[rig.out.terminated[i]];
          ASSERT_NEAR(rig.out.final_observation[2 * i], states[i].position, 1e-5);
          ASSERT_EQ(rig.out.final_observation[2 * i + 1], std::exchange(ages[i], 0));
          ASSERT_NEAR(rig.out.final_privileged[4 * i + 1], states[i].velocity, 1e-5);
          ASSERT_NEAR(rig.out.metrics[i], states[i].effort, 1e-4);
        }
      }
      EXPECT_THAT(endings, Each(testing::Ge(count / 10)));
    });
  }
}

/// Every action, observation weight and start depends on the instance's index alone.
std::vector<float> gradients_of_first(int rows, int count) {
  Rollout rollout(make_env(Spring{}, count), 20);
  for (Rollout::Steps* steps : {&rollout.actions, &rollout.seen_weights}) {
    for (std::size_t step = 0; step < steps->size(); ++step) {
      Random random(step);
      for (float& value : (*steps)[step]) value = random.uniform(-1, 1);
    }
  }
  rollout.play();
  std::vector<float> found;
  for (const std::vector<float>& step : rollout.gradient()) {
    found.insert(found.end(), step.begin(), step.begin() + std::ptrdiff_t{2} * rows);
  }
  return found;
}

TEST(Simulation, AnInstanceDependsOnNeitherTheCountNorThreads) {
  for (const int count : {1, 31, 33}) {
    EXPECT_EQ(Rig(make_env(Spring{}, count)).trace(30, count),
              Rig(make_env(Spring{}, 300)).trace(30, count));
    EXPECT_EQ(gradients_of_first(count, count), gradients_of_first(count, 300));
  }
  const std::vector<float> trace = Rig(make_env(Spring{}, 1000)).trace(30, 1000);
  const std::vector<float> gradients = gradients_of_first(1000, 1000);
  ThreadPool pool(3);
  const ThreadPool::Scope scope(pool);
  EXPECT_TRUE(Rig(make_env(Spring{}, 1000)).trace(30, 1000) == trace);
  EXPECT_TRUE(gradients_of_first(1000, 1000) == gradients);
}

TEST(Simulation, TheSeedDecidesEverything) {
  Rig used(make_env(Spring{}, 5), 2);
  const std::vector<float> trace = used.trace(30, 5);
  used.out.reset(*used.env, 2);
  EXPECT_EQ(used.trace(30, 5), trace);
  EXPECT_NE(Rig(make_env(Spring{}, 5), 3).trace(30, 5), trace);
}

TEST(Simulation, ContinuesExactlyFromItsListedState) {
  Rig running(make_env(Spring{}, 35));
  running.trace(17, 0);
  Rig resumed(make_env(Spring{}, 35), 2);
  resumed.restore_from(running);
  EXPECT_EQ(resumed.trace(40, 35), running.trace(40, 35));
}

TEST(Simulation, AParameterChangesRunningEpisodesOrIsRefusedWhole) {
  Rig changed(make_env(Spring{}, 3));
  changed.trace(5, 0);
  Rig expected(make_env(Spring{.noise = 0.5F}, 3));
  expected.restore_from(changed);
  Env& env = *changed.env;
  env.set_parameter("noise", 0.5);
  EXPECT_THAT([&] { env.set_parameter("noise", -1.0); }, is_refused("cannot be negative"));
  EXPECT_THAT([&] { env.set_parameter("noise", std::string("loud")); }, is_refused("number"));
  EXPECT_THAT([&] { env.set_parameter("push", 4.0); }, is_refused("push"));
  EXPECT_EQ(changed.trace(30, 3), expected.trace(30, 3));
  EXPECT_THAT([] { make_env(Shuffle{}, 1)->set_parameter("noise", 1.0); },
              is_refused("no parameter 'noise'"));
}

TEST(Simulation, ADifficultyIsForTheEpisodesThatBeginFromThenOn) {
  Rig rig(make_env(Spring{.steps = 2}, 1));
  dynamic_cast<Derivative&>(*rig.env).set_difficulty(0.25F);
  for (const float difficulty : {1.0F, 1.0F, 0.25F}) {
    EXPECT_EQ(rig.out.privileged[3], difficulty);
    rig.step({0, 0});
  }
}

struct Blind : Shuffle {
  EnvSpec given = Shuffle::spec();
  EnvSpec spec() const { return given; }
};

TEST(Simulation, SaysWhatIsWrongWithATask) {
  EXPECT_THAT([] { make_env(Spring{.agents = 2}, 1); }, is_refused("one agent"));
  EXPECT_THAT([] { make_env(Spring{}, 0); }, is_refused("at least 1"));
  Blind privileged, measured, unbounded;
  privileged.given.privileged_size = 1;
  measured.given.metrics = {{"miss"}};
  unbounded.given.action_high = {};
  EXPECT_THAT([&] { make_env(privileged, 1); }, is_refused("observe_privileged"));
  EXPECT_THAT([&] { make_env(measured, 1); }, is_refused("metrics"));
  EXPECT_THAT([&] { make_env(unbounded, 1); }, is_refused("action_high"));
}

/// The action moves it, but only arriving pays.
struct Sparse {
  template <class T>
  struct State {
    T place;
  };

  static EnvSpec spec() { return {.observation_size = 1, .action_low = {-1}, .action_high = {1}}; }
  static void reset(State<float>& /*state*/, Random& /*random*/) {}
  template <class T>
  static StepOf<T> step(State<T>& state, std::span<const T> action) {
    state.place += action[0];
    return {math::select(state.place > 1, 1, 0)};
  }
  template <class T>
  static void observe(const State<T>& state, std::span<T> seen) {
    seen[0] = state.place;
  }
};

TEST(Gradient, OfARewardWithoutASlopeIsRefusedThoughTheTaskSteps) {
  EXPECT_THAT([] { Rollout(make_env(Sparse{}, 1), 1); }, is_refused("reward has no slope"));
  Rig rig(make_env(Sparse{}, 1));
  for (const float reward : {0.0F, 1.0F}) {
    rig.step({0.75F});
    EXPECT_EQ(rig.out.reward[0], reward);
  }
}

TEST(Gradient, AgreesWithFiniteDifferencesThroughNoiseAndAcrossEpisodes) {
  for (const Derivative::Options options :
       {Derivative::Options{}, {.reward_weight = -0.5F, .decay = 0.9F}, {.of_privileged = true}}) {
    Rollout rollout(make_env(Spring{.limit = 100}, 33), 30, options);
    rollout.randomize(0.9F, 1);
    for (const int step : {0, 5, 10, 11, 12, 20, 29})
      EXPECT_TRUE(rollout.agrees_at(step, 1e-2F, 1e-3));
  }
}

TEST(Gradient, FollowsAChangedParameter) {
  Rollout rollout(make_env(Spring{.limit = 100}, 5), 10);
  rollout.randomize(0.9F, 1);
  rollout.env->set_parameter("noise", 0.5);
  EXPECT_TRUE(rollout.agrees_at(0, 1e-2F, 1e-3));
}

TEST(Gradient, StopsWhereAnInstanceTerminates) {
  Rollout rollout(make_env(Spring{.steps = 100}, 40), 30);
  rollout.randomize(0.9F, 1);
  rollout.play();
  const std::vector<float> found = rollout.gradient()[0];
  const std::vector<double> slopes = rollout.differences(0, 0, 1e-3F);
  int restarted = 0;
  for (std::size_t i = 0; i < slopes.size(); ++i) {
    restarted += rollout.out.observation[2 * i + 1] < 30;
    EXPECT_NEAR(found[2 * i], slopes[i], 5e-3) << i;
  }
  EXPECT_GT(restarted, 10);
}

/// Shows three draws of its step and three of its observation. Its start draws nothing.
struct Noise {
  template <class T>
  using State = std::array<T, 3>;

  static EnvSpec spec() { return {.observation_size = 6, .action_low = {-1}, .action_high = {1}}; }
  static int time_limit() { return 3; }
  static void reset(State<float>& /*state*/, Random& /*random*/) {}

  template <class T>
  static StepOf<T> step(State<T>& s, std::span<const T> /*action*/, auto& context) {
    for (T& draw : s) draw = context.normal();
    return {};
  }

  template <class T>
  static void observe(const State<T>& s, std::span<T> seen, auto& context) {
    std::ranges::copy(s, seen.begin());
    for (T& draw : seen.last(3)) draw = context.normal();
  }
};

TEST(Noise, IsNormalAndIndependentBetweenDrawsStepsEpisodesAndInstances) {
  constexpr int kCount = 10'000;
  Rig rig(make_env(Noise{}, kCount));
  std::vector<List> draws;
  for (int step = 1; step <= 4; ++step) {
    rig.step({0});
    const std::vector<float>& seen = step == 3 ? rig.out.final_observation : rig.out.observation;
    for (int index = 0; index < 6; ++index) draws.push_back(column(seen, 6, index));
  }
  draws.push_back(draws.front());
  std::rotate(draws.back().begin(), draws.back().begin() + 1, draws.back().end());

  std::vector<List> squares = draws;  // the two of a pair share their radius
  for (std::size_t i = 0; i < draws.size(); ++i) {
    for (double& value : squares[i]) value = value * value - 1;
    EXPECT_TRUE(is_normal(draws[i], 1));
    EXPECT_NEAR(mean_product(draws[i], draws[i]), 1, 0.07);
    EXPECT_NEAR(mean_product(squares[i], squares[i]), 2, 0.4);
    for (std::size_t other = 0; other < i; ++other) {
      EXPECT_NEAR(mean_product(draws[i], draws[other]), 0, 0.05) << i << " and " << other;
      EXPECT_NEAR(mean_product(squares[i], squares[other]), 0, 0.1) << i << " and " << other;
    }
  }
}

TEST(Noise, IsTheSameOnEveryTarget) {
  const std::vector<float> best = Rig(make_env(Noise{}, 33)).trace(7, 33);
  test::on_each_target([&] {
    EXPECT_THAT(Rig(make_env(Noise{}, 33)).trace(7, 33),
                testing::Pointwise(testing::FloatNear(1e-5F), best));
  });
}

}  // namespace
}  // namespace alula
