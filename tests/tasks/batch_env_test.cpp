#include "alula/batch_env.h"

#include <array>

#include "tasks/rig.h"

namespace alula {
namespace {

using testing::ElementsAre;

struct Minimal {
  float x = 0;
  int episodes = 0;

  static EnvSpec spec() { return {.observation_size = 2, .action_low = {-1}, .action_high = {1}}; }
  void reset(Random& random) {
    x = random.uniform();
    ++episodes;
  }
  StepResult step(std::span<const float> action, Random& /*random*/) {
    x += action[0];
    return {.reward = x, .terminated = x > 2};
  }
  void observe(std::span<float> observation) const {
    observation[0] = x;
    observation[1] = static_cast<float>(episodes);
  }
};

// Two walkers; one that has passed 1 is out.
template <class Positions>
struct Team {
  Positions x{0, 0};
  float gain = 1;

  static EnvSpec spec() {
    return {.observation_size = 1,
            .privileged_size = 1,
            .agents = 2,
            .action_low = {-1},
            .action_high = {1},
            .metrics = {{"gap"}}};
  }
  static int time_limit() { return 3; }
  void reset(Random& /*random*/) { x[0] = x[1] = 0; }
  StepResult step(std::span<const float> action, Random& /*random*/) {
    x[0] += gain * action[0];
    x[1] += gain * action[1];
    return {};
  }
  void observe(std::span<float> observation, Random& random) const {
    observation[0] = x[0];
    observation[1] = x[1] + random.uniform(0, 1e-3F);
  }
  void observe_privileged(std::span<float> privileged) const { privileged[0] = x[0] + x[1]; }
  void metrics(std::span<float> figures) const { figures[0] = x[0] - x[1]; }
  bool is_active(int agent) const { return x[agent] <= 1; }
  void set_parameter(const std::string& key, const Parameter& value) {
    gain = static_cast<float>(std::get<double>(value));
    if (key != "gain") throw ConfigError("no " + key);
  }
  void list_state(StateList& state) { state.add("x", x); }
};
using ArrayTeam = Team<std::array<float, 2>>;

TEST(BatchEnv, ReportsTheObservationBeforeAReset) {
  Rig rig(make_env(Minimal{}, 2));
  const std::vector<float> start = rig.out.observation;
  for (int i = 0; i < 2; ++i) rig.out.step(*rig.env, std::vector{0.0F, 1.0F});
  EXPECT_THAT(rig.out.terminated, ElementsAre(0, 1));
  EXPECT_THAT(rig.out.truncated, ElementsAre(0, 0));
  EXPECT_FLOAT_EQ(rig.out.final_observation[2], start[2] + 2);
  EXPECT_THAT(rig.out.observation, ElementsAre(start[0], 1, testing::Lt(1), 2));
}

TEST(BatchEnv, TheSeedAloneDecides) {
  Rig rig(make_env(Minimal{}, 2), 5);
  const std::vector<float> start = rig.out.observation;
  EXPECT_NE(start[0], start[2]);
  rig.trace(50, 0);
  rig.out.reset(*rig.env, 5);
  EXPECT_EQ(rig.out.observation, start);
  rig.out.reset(*rig.env, 6);
  EXPECT_THAT(start, testing::Not(testing::Contains(rig.out.observation[0])));
}

TEST(BatchEnv, UsesEveryOptionalMember) {
  Rig rig(make_env(ArrayTeam{}, 2));
  const std::vector actions{1.0F, 0.25F, 0.0F, 1.0F};
  for (int i = 0; i < 2; ++i) rig.out.step(*rig.env, actions);
  EXPECT_THAT(rig.out.active, ElementsAre(0, 1, 1, 0));
  EXPECT_THAT(rig.out.privileged, ElementsAre(2.5, 2));
  EXPECT_THAT(rig.out.truncated, ElementsAre(0, 0));
  rig.out.step(*rig.env, actions);
  EXPECT_THAT(rig.out.truncated, ElementsAre(1, 1));
  EXPECT_THAT(rig.out.terminated, ElementsAre(0, 0));
  EXPECT_THAT(rig.out.final_privileged, ElementsAre(3.75, 3));
  EXPECT_THAT(rig.out.metrics, ElementsAre(2.25, -3));
  EXPECT_THAT(rig.out.active, testing::Each(1));
}

TEST(BatchEnv, AParameterChangesEverywhereOrNowhere) {
  Rig rig(make_env(ArrayTeam{}, 2));
  rig.env->set_parameter("gain", 2.0);
  EXPECT_THAT([&] { rig.env->set_parameter("other", 9.0); }, is_refused("no other"));
  for (int round = 0; round < 2; ++round) {
    rig.step({1});
    EXPECT_THAT(rig.out.privileged, ElementsAre(4, 4));
    rig.out.reset(*rig.env, 0);
  }
  EXPECT_THAT([] { make_env(Minimal{}, 1)->set_parameter("gain", 1.0); }, is_refused("'gain'"));
}

template <class T>
std::size_t count_arrays_and_check_restoring() {
  Rig first(make_env(T{}, 3), 1);
  Rig second(make_env(T{}, 3), 2);
  first.trace(4, 0);
  second.restore_from(first);
  EXPECT_EQ(first.trace(5, 3), second.trace(5, 3));
  StateList state;
  first.env->list_state(state);
  return state.arrays().size();
}

TEST(BatchEnv, ListsOneArrayPerFieldUnlessItIsOnTheHeap) {
  EXPECT_EQ(count_arrays_and_check_restoring<ArrayTeam>(), 3);
  EXPECT_EQ(count_arrays_and_check_restoring<Team<std::vector<float>>>(), 9);
  StateList state;
  make_env(Minimal{}, 3)->list_state(state);
  EXPECT_TRUE(state.arrays().empty());
}

TEST(BatchEnv, RefusesASpecThatDoesNotFit) {
  struct Unannounced : Minimal {
    static void observe_privileged(std::span<float> /*privileged*/) {}
  };
  EXPECT_THAT([] { make_env(Unannounced{}, 1); }, is_refused("privileged_size"));
  EXPECT_THAT([] { make_env(Minimal{}, 0); }, is_refused("at least 1"));
}

}  // namespace
}  // namespace alula
