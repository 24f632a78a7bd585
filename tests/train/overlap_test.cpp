// `overlap`: updates are made while the environments step.

#include <atomic>
#include <thread>

#include "train/probe.h"

namespace alula::probe {
namespace {

class Overlap : public LearnerTest {};

TEST_P(Overlap, UpdatesAreSpreadOverTheNextRound) {
  const auto updates_by_step = [](const std::string& keys) {
    Trainer trainer = trained(config("overlap=true learning_starts=0 " + keys), {}, 0);
    std::vector<std::int64_t> updates;
    for (int step = 0; step < 7; ++step) {
      trainer.advance(2);
      updates.push_back(trainer.impl().learner->updates);
    }
    return updates;
  };
  using testing::ElementsAre;
  EXPECT_THAT(updates_by_step(""), ElementsAre(0, 1, 2, 3, 4, 5, 6));
  EXPECT_THAT(updates_by_step("gradient_steps=3"), ElementsAre(0, 3, 6, 9, 12, 15, 18));
  EXPECT_THAT(updates_by_step("train_freq=3"), ElementsAre(0, 0, 0, 1, 1, 1, 2));
  EXPECT_THAT(updates_by_step("train_freq=3 gradient_steps=5"), ElementsAre(0, 0, 0, 2, 4, 5, 7));
}

// Without an effect of actions on what is stored, only the order of the calls can differ.
TEST_P(Overlap, TheUpdatesAreThoseOfAPlainRun) {
  const std::string keys = "actor_learning_rate=0 normalize_rewards=true gradient_steps=2 ";
  const Trainer plain = trained(config(keys), {}, 100);
  const Trainer overlapped = trained(config(keys + "overlap=true threads=2"), {}, 102);
  EXPECT_GT(plain.impl().learner->updates, 50);
  EXPECT_EQ(weights_of(overlapped), weights_of(plain));
}

TEST_P(Overlap, NeitherThreadsNorStopsNorTheEnvironmentsSpeedChangeAnything) {
  const Scratch scratch;
  const std::string keys = "overlap=true train_freq=2 gradient_steps=3 ";
  const std::vector<double> alone = state_of(trained(with_every_option(keys), {}, 120));
  for (const int threads : {2, 3, 8}) {
    const std::thread::id caller = std::this_thread::get_id();
    Task task;
    task.after_step = [caller, calls = 0](const EnvOutput&) mutable {
      EXPECT_EQ(std::this_thread::get_id(), caller);
      std::this_thread::sleep_for(std::chrono::microseconds(++calls % 3 * 200));
    };
    Trainer trainer = trained(with_every_option(keys), task, 0);
    for (const int steps : {22, 2, 40, 56}) {
      trainer.save(scratch / "checkpoint");
      trainer = Trainer::load(scratch / "checkpoint", env_of(task));
      trainer.impl().set_threads(threads);
      trainer.advance(steps);
    }
    EXPECT_TRUE(state_of(trainer) == alone) << threads;
  }
}

TEST_P(Overlap, UpdatesGoOnWhileTheEnvironmentIsInItsStep) {
  static std::atomic<bool> has_updated;
  has_updated = false;
  Task task;
  bool waits = false;
  task.after_step = [&](const EnvOutput&) {
    for (int i = 0; waits && !has_updated && i < 20'000; ++i) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    EXPECT_EQ(has_updated, waits);
  };
  Trainer trainer = trained(config("overlap=true threads=2"), task, 60);
  trainer.impl().learner->stage_listener = [](Stage stage) {
    if (stage == Stage::kCritics) has_updated = true;
    return stage;
  };
  waits = true;
  trainer.advance(2);
}

TEST_P(Overlap, AFailureOnEitherSideLeavesTheSameStateOnAnyThreads) {
  const auto after_failures = [](const std::string& threads) {
    Task task;
    task.after_step = [calls = 0](const EnvOutput&) mutable {
      if (++calls == 20) throw std::runtime_error("the rig is stuck");
    };
    Trainer trainer(config("overlap=true gradient_steps=2 " + threads), env_of(task));
    EXPECT_THAT(error_of<std::runtime_error>([&] { trainer.advance(100); }), "the rig is stuck");
    EXPECT_EQ(trainer.steps(), 38);
    trainer.advance(20);
    trainer.set_env_parameter("bonus", 1e38);
    EXPECT_THAT(error_of<TrainingError>([&] { trainer.advance(200); }),
                testing::HasSubstr("the critic's"));
    EXPECT_FALSE(trainer.impl().learner->wants_new_episodes) << "the step was lost";
    return std::pair(trainer.steps(), weights_of(trainer));
  };
  EXPECT_EQ(after_failures("threads=2"), after_failures("threads=1"));
}

INSTANTIATE_TEST_SUITE_P(Each, Overlap, testing::Values("sac", "td3", "sac_gru"), learner_name);

}  // namespace
}  // namespace alula::probe
