// The gradient that apg follows, against finite differences of its loss and on paper.

#include <cmath>

#include "algorithms/learner.h"
#include "alula/batch_env.h"
#include "train/probe.h"

namespace alula::probe {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

std::int64_t window_of(const Trainer& trainer) {
  return std::int64_t{trainer.impl().settings().n_envs} * trainer.impl().settings().n_steps;
}

Metrics next_window(Trainer& trainer) {
  trainer.take_metrics();
  trainer.advance(window_of(trainer));
  return trainer.take_metrics();
}

Matrix output_block(const Trainer& trainer, int index, float* buffer) {
  return trainer.impl().learner->actor.model().layers().back().blocks.at(index).in(buffer);
}

float* weights_in(const Trainer& trainer) {
  return trainer.impl().learner->actor.parameters().data();
}

float* gradients_in(const Trainer& trainer) {
  return trainer.impl().learner->actor_optimizer.total_gradient().data();
}

struct Case {
  std::string name;
  std::string keys;
  float bias = 0;  // added to the output's

  friend void PrintTo(const Case& each, std::ostream* out) { *out << each.name; }
};

class FiniteDifferences : public testing::TestWithParam<Case> {
 protected:
  /// After one window, so that the normaliser, the memory and the previous action are not blank.
  static Trainer warmed_up() {
    Trainer trainer(configure(
        "apg", "task=pendulum n_envs=3 gamma=1 learning_rate=0 actor_hidden=4 activation=tanh " +
                   GetParam().keys));
    // A new actor hardly responds, which would hide the gradient through what it sees.
    for (float& weight : output_block(trainer, 0, weights_in(trainer)).flat()) weight *= 8;
    for (float& bias : output_block(trainer, 1, weights_in(trainer)).flat()) {
      bias += GetParam().bias;
    }
    next_window(trainer);
    return trainer;
  }

  /// Central and to each side, all of second order. A bound close by puts a kink into two of them.
  static std::array<double, 3> slopes_along(std::ptrdiff_t weight, double loss) {
    constexpr float kNudge = 0.004F;
    const auto loss_with = [&](float nudge) {
      Trainer trainer = warmed_up();
      weights_in(trainer)[weight] += nudge;
      return next_window(trainer).at("actor_loss");
    };
    const auto chord = [&](float nudge) { return (loss_with(nudge) - loss) / nudge; };
    const double above = chord(kNudge);
    const double below = chord(-kNudge);
    return {(above + below) / 2, 2 * above - chord(2 * kNudge), 2 * below - chord(-2 * kNudge)};
  }
};

TEST_P(FiniteDifferences, AgreeWithTheGradientOfEveryArray) {
  constexpr int kSamples = 8;
  Trainer trainer = warmed_up();
  const Metrics metrics = next_window(trainer);
  ASSERT_EQ(metrics.at("clip_fraction"), 0);
  const double loss = metrics.at("actor_loss");
  const double rounding = 3e-5 * (1 + std::abs(loss));
  trainer.impl().learner->actor.model().for_each_block([&](const Layer* layer, const Block& block) {
    const std::string name = array_name(layer, block.name);
    const std::span<float> gradients = block.in(gradients_in(trainer)).flat();
    double largest = 0;
    for (const double gradient : gradients) largest = std::max(largest, std::abs(gradient));
    if (!name.ends_with("initial_state") || metrics.contains("episode_return")) {
      EXPECT_GT(largest, 4 * rounding) << name << " is lost in the rounding";
    }
    for (std::size_t i = 0; i < gradients.size(); i += gradients.size() / kSamples + 1) {
      EXPECT_THAT(slopes_along(&gradients[i] - gradients_in(trainer), loss),
                  testing::Contains(testing::DoubleNear(gradients[i], 0.01 * largest + rounding)))
          << name << " " << i;
    }
  });
}

const std::string kFlight = "task=multirotor env.delay_steps=[1,3] env.least_delay_share=0 ";

const std::vector<Case> kCases = {
    {"Plain", "normalize_observations=false"},
    {"Normalised", "actor_hidden=4,3"},
    {"WithoutHiddenLayers", "actor_hidden=[]"},
    {"RewardScale", "reward_scale=0.3"},
    {"PastTheBounds", "bound_coef=2", 1},
    {"Resets", "env.episode_steps=5"},
    {"SeveralBlocksOfEnvironments", "n_envs=35"},
    {"Shards", "n_envs=6 shards=3 actor_gru=3 actor_hidden=[] env.episode_steps=6"},
    {"Privileged", "task=pendulum-velocity actor_observation=privileged"},
    {"Gru", "task=pendulum-position actor_gru=3 previous_action=false"},
    {"GruWithThePreviousAction", "task=pendulum-velocity actor_gru=3 actor_hidden=[]"},
    {"GruWithResets",
     "task=pendulum-position actor_gru=3 actor_hidden=[] env.episode_steps=6 env.mass=0.3"},
    {"StackedGrusWithResets",
     "actor_encoder=4 actor_gru=3,3 actor_hidden=[] n_steps=20 env.episode_steps=13"},
    {"GruPastTheBounds", "actor_gru=3 actor_hidden=[] env.episode_steps=6", -1},
    {"Delay", kFlight},
    {"DelayAndGru", kFlight + "actor_encoder=4 actor_gru=3 actor_hidden=[]"},
    {"DelayAndPrivileged", kFlight + "actor_observation=privileged"},
};

INSTANTIATE_TEST_SUITE_P(Apg, FiniteDifferences, testing::ValuesIn(kCases),
                         testing::PrintToStringParamName());

/// x starts at 0, and each action moves it. It is both the observation and the reward.
struct Line {
  template <class T>
  struct State {
    T x;
    T steep;
  };

  std::vector<float> gains = {1};  // one for each element of the action
  float limit = 1;
  int length = 100;
  int broken_steps = 0;  // an episode's first, in which the slope overflows at an action of 0

  EnvSpec spec() const {
    return {.observation_size = 1,
            .action_low = std::vector(gains.size(), -limit),
            .action_high = std::vector(gains.size(), limit)};
  }
  int time_limit() const { return length; }
  static void reset(State<float>& state, Random& /*random*/) { state = {0, 1e30F}; }

  template <class T>
  StepOf<T> step(State<T>& state, std::span<const T> action, auto& context) const {
    for (std::size_t i = 0; i < gains.size(); ++i) state.x += gains[i] * action[i];
    const T steep = math::select(context.steps <= broken_steps, state.steep, 0);
    return {.reward = state.x + steep * math::tanh(steep * action[0])};
  }

  template <class T>
  void observe(const State<T>& state, std::span<T> seen) const {
    seen[0] = state.x;
  }
};

/// Windows of three steps, with the action weight · x + bias.
Trainer on_line(const Line& line, const std::string& keys, float weight = 0, float bias = 0) {
  const std::string linear = "actor_hidden=[] normalize_observations=false learning_rate=0 ";
  Trainer trainer(configure("apg", linear + "n_steps=3 gamma=1 " + keys), make_env(line, 2));
  fill(output_block(trainer, 0, weights_in(trainer)), weight);
  fill(output_block(trainer, 1, weights_in(trainer)), bias);
  return trainer;
}

/// The first window's metrics, and as "bias" the mean over its steps of ∂L / ∂output.
Metrics first_window(Trainer trainer) {
  Metrics metrics = next_window(trainer);
  metrics["bias"] = output_block(trainer, 1, gradients_in(trainer))(0, 0);
  return metrics;
}

void expect_steps(const Metrics& metrics, double first, double second, double third) {
  EXPECT_NEAR(metrics.at("bias"), (first + second + third) / 3, 1e-6);
}

TEST(ApgOnPaper, AnActionEarnsEveryLaterRewardOfItsWindowAndEpisode) {
  expect_steps(first_window(on_line({}, "")), -3, -2, -1);
  expect_steps(first_window(on_line({.length = 2}, "")), -2, -1, -1);
  expect_steps(first_window(on_line({.limit = 2}, "reward_scale=0.25")), -1.5, -1, -0.5);
}

TEST(ApgOnPaper, GammaDiscountsFromEachActionOn) {
  expect_steps(first_window(on_line({}, "gamma=0.5")), -1.75, -1.5, -1);
  expect_steps(first_window(on_line({}, "gamma=0")), -1, -1, -1);
  // With the feedback w, g = −1 + γ (1 + w) g′.
  expect_steps(first_window(on_line({}, "gamma=0.5", 3)), -7, -3, -1);
}

TEST(ApgOnPaper, MaxActionGradShortensEachStepsGradientAsAVector) {
  // The steps' gradients are (−3, −4) times 3, 2 and 1.
  const Metrics metrics = first_window(on_line({.gains = {3, 4}}, "max_action_grad_norm=7.5"));
  expect_steps(metrics, -4.5, -4.5, -3);
  EXPECT_NEAR(metrics.at("actor_grad_norm"), (7.5 + 7.5 + 5) / 3, 1e-5);
  EXPECT_NEAR(metrics.at("clip_fraction"), 2.0 / 3, 1e-6);
}

// Going back, g = −1 + g′ + w · shortened(g′). With w = −2 that gives −1, 0, −1, and with the limit
// −1, −1.5, −2. With w = −12 and the limit it gives −1, 1, −3.
TEST(ApgOnPaper, EarlierStepsGetTheShortenedGradient) {
  expect_steps(first_window(on_line({}, "", -2)), -1, 0, -1);
  expect_steps(first_window(on_line({}, "max_action_grad_norm=0.25", -2)), -0.25, -0.25, -0.25);
  expect_steps(first_window(on_line({}, "max_action_grad_norm=0.25", -12)), -0.25, 0.25, -0.25);
}

TEST(ApgOnPaper, PastABoundOnlyTheBoundLossPulls) {
  const Metrics metrics = first_window(on_line({}, "bound_coef=3 reward_scale=2", 0, 1.5F));
  expect_steps(metrics, 1.5, 1.5, 1.5);
  EXPECT_NEAR(metrics.at("actor_loss"), -2 * (1 + 2 + 3) / 3.0 + 3 * 0.5 * 0.5 / 2, 1e-6);
  expect_steps(first_window(on_line({}, "bound_coef=0", 0, 1.5F)), 0, 0, 0);
}

TEST(ApgOnPaper, ARestartEndsTheGradientAsAnEpisodesEndDoes) {
  Trainer trainer = on_line({}, "");
  trainer.advance(2);
  trainer.restart_episodes();
  trainer.advance(4);
  EXPECT_NEAR(output_block(trainer, 1, gradients_in(trainer))(0, 0), (-1 - 2 - 1) / 3.0, 1e-6);
}

TEST(ApgOnPaper, ADerivativeThatIsNotFiniteIsLeftOutIfItIsRare) {
  const Metrics metrics = first_window(on_line({.broken_steps = 1}, ""));
  expect_steps(metrics, 0, -2, -1);
  EXPECT_NEAR(metrics.at("clip_fraction"), 1.0 / 3, 1e-6);
}

TEST(ApgOnPaper, OtherwiseItIsBlamedOnTheTaskAndNeverReachesTheWeights) {
  Trainer trainer = on_line({.broken_steps = 2}, "learning_rate=0.1");
  const std::vector<double> weights = weights_of(trainer);
  EXPECT_THAT(error_of<TrainingError>([&] { next_window(trainer); }),
              AllOf(HasSubstr("the task's derivative is not finite"), HasSubstr("its equations"),
                    Not(HasSubstr("learning_rate"))));
  EXPECT_EQ(weights_of(trainer), weights);
  next_window(trainer);
  EXPECT_NE(weights_of(trainer), weights);
}

}  // namespace
}  // namespace alula::probe
