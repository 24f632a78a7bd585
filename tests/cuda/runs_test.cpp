// Whole runs on the GPU: what they send to it, that they repeat, and that they move to the CPU.

#include <filesystem>
#include <numeric>

#include "alula/evaluate.h"
#include "alula/run.h"
#include "alula/tasks.h"
#include "ops/cuda/cuda.h"
#include "train/probe.h"

namespace alula::probe {
namespace {

using testing::HasSubstr;

struct Variable {
  Variable(const char* named, const char* value) : name(named) { setenv(name, value, 1); }
  ~Variable() { unsetenv(name); }
  const char* name;
};

Trainer after(const Config& config, int steps) {
  Trainer trainer(config);
  trainer.advance(steps);
  return trainer;
}

class OnTheGpu : public LearnerTest {
 protected:
  static Config flying(const std::string& changes = "") {
    return with_every_option(
        "task=quadrotor env.episode_seconds=0.11 env.settle_seconds=0 n_envs=6 shards=2 "
        "steps=400 " +
        changes);
  }
};

// The stand-in runs threads and a graph's branches the other way round the second time.
TEST_P(OnTheGpu, ASeedRepeatsARun) {
  const std::vector<double> first = state_of(after(flying(), 200));
  const Variable order("STAND_IN_FORWARDS", "1");
  EXPECT_TRUE(state_of(after(flying("device=cuda:0"), 200)) == first);
}

TEST_P(OnTheGpu, ARunGoesOnAsIfUnbrokenAfterAVisitToTheCpu) {
  const Scratch scratch;
  Trainer trainer = after(flying(), 102);
  trainer.save(scratch / "checkpoint");
  trainer = Trainer::load(scratch / "checkpoint");
  EXPECT_EQ(trainer.config().device, "cpu");
  move_to_device(trainer, "cuda");
  trainer.advance(102);
  EXPECT_TRUE(state_of(trainer) == state_of(after(flying(), 204)));

  const std::vector<double> weights = weights_of(trainer);
  change_settings(trainer, {.n_envs = 4, .device = "cpu"}, nullptr);
  EXPECT_EQ(weights_of(trainer), weights);
  trainer.advance(100);
  EXPECT_NE(weights_of(trainer), weights);
}

TEST_P(OnTheGpu, AnUpdateIsOneGraphAndCopiesNothingBack) {
  Trainer trainer = after(flying(is_ppo() || is_apg() ? "" : "overlap=false"), 96);
  Learner& learner = *trainer.impl().learner;
  trainer.impl().advance_to(400, [&] { return learner.is_update_due(); });
  const cuda::Traffic before = cuda::traffic_of(learner.device);
  learner.device.as_one([&] { learner.update(); });
  const cuda::Traffic now = cuda::traffic_of(learner.device);
  EXPECT_EQ(now.graphs, before.graphs + 1);
  EXPECT_EQ(now.captures, before.captures);
  EXPECT_EQ(now.waits, before.waits);
  EXPECT_EQ(now.bytes_down, before.bytes_down);
}

TEST_P(OnTheGpu, AFaultReachesTheHostInWords) {
  Trainer trainer(flying("normalize_observations=false learning_rate=1e30 max_grad_norm=0"));
  EXPECT_THAT(error_of<TrainingError>([&] { trainer.advance(400); }), HasSubstr("is not finite; "));
}

INSTANTIATE_TEST_SUITE_P(Each, OnTheGpu, kEveryLearner, learner_name);

// APG draws nothing but its starts, so both devices must fly the same flights and learn the same.
TEST(GpuSimulation, StepsAndGoesBackAsTheCpus) {
  const std::string briefly = " env.episode_seconds=0.1 env.settle_seconds=0";
  for (const std::string& task :
       {"task=multirotor n_envs=37" + briefly, "task=multirotor-px4 n_envs=3" + briefly,
        std::string("task=pendulum n_envs=20 env.episode_steps=5")}) {
    const auto run_on = [&](const std::string& device) {
      Trainer trainer(configure("apg_gru", task + " learning_rate=0 device=" + device));
      trainer.advance(8 * trainer.config().n_envs.value_or(0));
      trainer.set_env_parameter(task.ends_with(briefly) ? "gravity" : "g", 9.0);
      trainer.advance(8 * trainer.config().n_envs.value_or(0));
      return trainer;
    };
    Trainer cpu = run_on("cpu");
    Trainer gpu = run_on("cuda");
    for (const char* name : {"actor_adam.mean", "env.", "collector."}) {
      const std::vector<double> expected = state_of(cpu, name);
      EXPECT_TRUE(std::ranges::equal(
          state_of(gpu, name), expected,
          [](double a, double b) { return std::abs(a - b) <= 1e-4 * (1 + std::abs(b)); }))
          << task << ": " << name;
    }
    const Metrics metrics = gpu.take_metrics();
    for (const auto& [name, value] : cpu.take_metrics()) {
      EXPECT_NEAR(metrics.at(name), value, 1e-3 * (1 + std::abs(value))) << name;
    }
  }
}

TEST(GpuSimulation, ApgSwingsThePendulumUp) {
  Trainer trainer(Config{.task = "pendulum", .algorithm = "apg", .device = "cuda"});
  trainer.advance(trainer.config().steps.value_or(0));
  EXPECT_GT(evaluate(trainer.policy(), *make_task("pendulum", 100), 100, 1).mean_return, -200);
}

TEST(GpuShuffle, DealsOutEveryChunkOnceAndAnewEachTime) {
  Trainer trainer(configure("ppo_gru", "n_envs=5 imitation_fraction=0.4 n_epochs=1 n_steps=60"),
                  env_of({.envs = 5}), [](const TeacherInput&, std::span<float> action) {
                    std::ranges::fill(action, 0);
                  });
  std::vector<double> last = state_of(trainer, "minibatches.order");
  for (int round = 0; round < 2; ++round) {
    trainer.advance(300);
    const std::vector<double> order = state_of(trainer, "minibatches.order");
    EXPECT_TRUE(std::is_permutation(order.begin(), order.begin() + 45, last.begin()));
    EXPECT_TRUE(std::is_permutation(order.begin() + 45, order.end(), last.begin() + 45));
    EXPECT_LT(std::inner_product(order.begin(), order.end(), last.begin(), 0, std::plus(),
                                 std::equal_to()),
              15);
    last = order;
  }
}

TEST(Gpu, OneThatIsMissingOrTooSmallIsRefusedBeforeAnythingIsWritten) {
  const Scratch scratch;
  const auto refusal = [&](const std::string& changes) {
    return error_of<ConfigError>(
        [&] { Run::start(configure("sac", "task=pendulum " + changes), scratch / "run"); });
  };
  EXPECT_THAT(refusal("device=cuda:99"), HasSubstr("there is no cuda:99"));
  EXPECT_THAT(refusal("buffer_size=1000000000 task=quadrotor"), HasSubstr("lower buffer_size"));
  EXPECT_FALSE(std::filesystem::exists(scratch / "run"));
}

}  // namespace
}  // namespace alula::probe
