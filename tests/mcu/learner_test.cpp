// <alula/learner.h> on the host, against the Trainer on the portable back end.

#include "alula/learner.h"

#include "alula/evaluate.h"
#include "alula/tasks.h"
#include "experiment/recipe_writer.h"
#include "policy/policy_file.h"
#include "train/probe.h"

namespace alula::probe {
namespace {

/// A learner in a buffer of just its size, between guards, and the environment that it controls.
class Board {
 public:
  explicit Board(const Trainer& trainer, const Task& task = {})
      : recipe(recipe_of(trainer)),
        buffer_(alula_learner_buffer_bytes(recipe.data()) + 2, kGuard),
        env_(env_of(task)),
        shown_(*env_),
        action_(env_->size()) {
    EXPECT_EQ(alula_learner_start(recipe.data(), &buffer_[1], buffer_.size() - 2, &learner),
              ALULA_OK);
    shown_.reset(*env_, trainer.impl().learner->stream("episodes").bits());
  }
  ~Board() { EXPECT_TRUE(buffer_.front() == kGuard && buffer_.back() == kGuard); }

  void step() {
    ASSERT_EQ(alula_learner_act(learner, shown_.observation.data(), action_.data()), ALULA_OK);
    shown_.step(*env_, action_);
    std::vector<float> next = shown_.observation;
    std::vector<alula_ending> endings(env_->size(), ALULA_GOES_ON);
    for (std::size_t i = 0; i < next.size(); ++i) {
      const std::size_t env = i / env_->spec().observation_size;
      if (!shown_.has_ended(env)) continue;
      next[i] = shown_.final_observation[i];
      endings[env] = shown_.terminated[env] != 0 ? ALULA_TERMINATED : ALULA_TRUNCATED;
    }
    ASSERT_EQ(alula_learner_record(learner, shown_.reward.data(), next.data(), endings.data()),
              ALULA_OK);
    ++steps;
  }

  /// With a step after every `slices_per_step` slices of an update, unless that is 0.
  void train(int total, int slices_per_step = 0) {
    std::function<void()> between = [&, slices = 0]() mutable {
      if (slices_per_step > 0 && ++slices % slices_per_step == 0) step();
    };
    const auto call = [](void* function) { (*static_cast<std::function<void()>*>(function))(); };
    while (alula_learner_steps(learner) < total && !testing::Test::HasFailure()) {
      if (alula_learner_update(learner, call, &between) == ALULA_IDLE) step();
    }
    while (alula_learner_update(learner, nullptr, nullptr) == ALULA_OK) {
    }
  }

  Policy policy() const {
    std::string bytes;
    alula_learner_write_policy(
        learner,
        [](void* to, const void* more, std::size_t count) {
          static_cast<std::string*>(to)->append(static_cast<const char*>(more), count);
        },
        &bytes);
    return policy_from_bytes(bytes, "the board's policy");
  }

  std::vector<std::uint32_t> recipe;
  alula_learner* learner = nullptr;
  int steps = 0;

 private:
  static constexpr char kGuard = 0x5a;

  std::vector<char> buffer_;
  std::unique_ptr<Env> env_;
  EnvBuffers shown_;
  std::vector<float> action_;
};

Trainer portable_trainer(const Config& config, const Task& task = {}) {
  static PortableDevice device;
  return Trainer(
      std::make_unique<Trainer::Impl>(TrainerParts{.config = for_microcontroller(config),
                                                   .env = env_of(task),
                                                   .backend = Backend{&device, allocate_zeroed}}));
}

class OnABoard : public LearnerTest {};

TEST_P(OnABoard, ItWritesTheTrainersPolicyBitForBit) {
  // The Trainer resets its environment when a GRU takes over, which a robot would not do.
  Trainer trainer = portable_trainer(with_every_option(is_ppo() ? "" : "learning_starts=0"));
  Board board(trainer);
  EXPECT_TRUE(board.policy().data() == trainer.policy().data());
  board.train(96);
  trainer.advance(96);
  EXPECT_GT(trainer.impl().learner->updates, 0);
  EXPECT_TRUE(board.policy().data() == trainer.policy().data());
}

TEST_P(OnABoard, ItStartsFromAPolicy) {
  const Scratch scratch;
  const std::string keys =
      is_ppo() ? "normalize_observations=true" : "normalize_observations=true learning_starts=0";
  trained(config(keys), {}, 64).policy().save(scratch / "first");
  Trainer trainer = portable_trainer(config(keys + (is_ppo() ? "" : " anchor_steps=500") +
                                            " seed=5 initial_policy=" + scratch / "first"));
  Board board(trainer);
  EXPECT_EQ(action_of(board.policy(), {0.5F, 0}),
            action_of(Policy::load(scratch / "first"), {0.5F, 0}));
  board.train(64);
  trainer.advance(64);
  EXPECT_TRUE(board.policy().data() == trainer.policy().data());
}

TEST_P(OnABoard, ItLearnsWhileTheControlLoopRunsWithinItsUpdates) {
  Board board(portable_trainer(config("learning_rate=3e-3 gamma=0.5 steps=6000")));
  board.train(6000, 150);
  for (const float goal : {-0.6F, 0.6F})
    EXPECT_NEAR(action_of(board.policy(), {goal, 0})[0], goal, 0.3);
  if (is_ppo()) {
    EXPECT_GT(2 * board.steps, 6100);  // those in its updates are served, and not learnt from
  }
}

INSTANTIATE_TEST_SUITE_P(Each, OnABoard, kModelFree, learner_name);

TEST(ApgOnABoard, LearnsFromTheEquationsWhateverTheControlLoopDoes) {
  const Trainer trainer(Config{.task = "pendulum", .algorithm = "apg"});
  const int total = static_cast<int>(trainer.impl().settings().steps);
  const Task robot{.spec = {.observation_size = 3, .action_low = {-2}, .action_high = {2}},
                   .envs = 1};
  Board alone(trainer, robot);
  Board busy(trainer, robot);
  alone.train(total);
  busy.train(total, 500);
  EXPECT_GT(busy.steps, 100);
  EXPECT_TRUE(busy.policy().data() == alone.policy().data());
  EXPECT_GT(evaluate(alone.policy(), *make_task("pendulum", 100), 100, 1).mean_return, -200);
}

TEST(Board, EachMistakeHasItsCode) {
  Board board(portable_trainer(configure("sac")));
  std::vector<char> buffer(alula_learner_buffer_bytes(board.recipe.data()) - 1, 1);
  alula_learner* none = board.learner;
  EXPECT_EQ(alula_learner_start(board.recipe.data(), buffer.data(), buffer.size(), &none),
            ALULA_ERROR_BUFFER_TOO_SMALL);
  EXPECT_TRUE(none == nullptr && buffer.front() == 1);
  const std::array<std::uint32_t, 2> foreign = {1, 2};
  EXPECT_EQ(alula_learner_start(foreign.data(), buffer.data(), buffer.size(), &none),
            ALULA_ERROR_BAD_RECIPE);
  EXPECT_EQ(alula_learner_buffer_bytes(foreign.data()), 0);

  const std::array<float, 4> zeros{};
  const std::array<float, 4> broken = {0, std::nanf("")};
  const std::array<alula_ending, 2> endings{};
  std::array<float, 2> action{};
  EXPECT_EQ(alula_learner_record(board.learner, zeros.data(), zeros.data(), endings.data()),
            ALULA_ERROR_OUT_OF_TURN);
  EXPECT_EQ(alula_learner_act(board.learner, broken.data(), action.data()), ALULA_ERROR_NOT_FINITE);
  EXPECT_EQ(alula_learner_act(board.learner, zeros.data(), action.data()), ALULA_OK);
  EXPECT_EQ(alula_learner_record(board.learner, broken.data(), zeros.data(), endings.data()),
            ALULA_ERROR_NOT_FINITE);
  EXPECT_EQ(alula_learner_steps(board.learner), 0);

  for (int i = 0; i < 11; ++i) board.step();
  EXPECT_EQ(alula_learner_update(
                board.learner,
                [](void* learner) {
                  EXPECT_EQ(
                      alula_learner_update(static_cast<alula_learner*>(learner), nullptr, nullptr),
                      ALULA_ERROR_OUT_OF_TURN);
                },
                board.learner),
            ALULA_OK);
}

TEST(Board, AnUpdateThatDivergesLeavesAPolicyThatLoads) {
  Board board(portable_trainer(configure("sac", "reward_scale=1e30")));
  const Policy before = board.policy();
  for (int i = 0; i < 11; ++i) board.step();
  EXPECT_EQ(alula_learner_update(board.learner, nullptr, nullptr), ALULA_ERROR_DIVERGED);
  EXPECT_TRUE(board.policy().data().weights == before.data().weights);
}

TEST(Board, ARoundThatEndsWithinAnUpdateGetsItsOwn) {
  Board board(portable_trainer(configure("sac")));
  for (int i = 0; i < 11; ++i) board.step();
  const auto step = [](void* own) { static_cast<Board*>(own)->step(); };
  EXPECT_EQ(alula_learner_update(board.learner, step, &board), ALULA_OK);
  EXPECT_EQ(alula_learner_update(board.learner, nullptr, nullptr), ALULA_OK);
  EXPECT_EQ(alula_learner_update(board.learner, nullptr, nullptr), ALULA_IDLE);
}

TEST(Board, WhatItLacksIsRefusedOnTheHost) {
  EXPECT_THAT(error_of<ConfigError>([] { recipe_of(Trainer(Config{.task = "bottleneck"})); }),
              testing::HasSubstr("several agents"));
}

}  // namespace
}  // namespace alula::probe
