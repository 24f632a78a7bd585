#include <bit>

#include "algorithms/learner.h"
#include "train/probe.h"
#include "train/sealed_device.h"

namespace alula::probe {
namespace {

Trainer trainer_on(const Backend& backend, const Config& config, Task task,
                   const Teacher& teacher = {}) {
  task.device = backend.device;
  return Trainer(std::make_unique<Trainer::Impl>(TrainerParts{.config = config,
                                                              .env = env_of(task),
                                                              .teacher = teacher,
                                                              .teacher_policy = {},
                                                              .backend = backend}));
}

/// A skipped step's reward is NaN, which equals nothing.
std::vector<std::uint64_t> bits_of(const Trainer& trainer) {
  std::vector<std::uint64_t> bits;
  for (const double value : state_of(trainer)) bits.push_back(std::bit_cast<std::uint64_t>(value));
  return bits;
}

/// Training, metrics, values, policies and checkpoints, on the portable device and sealed in.
void expect_same_when_sealed(const Config& config, const Task& task, const Teacher& teacher = {}) {
  PortableDevice portable;
  SealedDevice sealed;
  Trainer plain = trainer_on({&portable, allocate_zeroed}, config, task, teacher);
  Trainer strict = trainer_on(sealed.backend(), config, task, teacher);
  sealed.hide_from_kernels(strict.impl().learner);
  for (Trainer* trainer : {&plain, &strict}) {
    trainer->advance(45);
    trainer->restart_episodes();
    trainer->advance(35);
  }
  EXPECT_TRUE(bits_of(strict) == bits_of(plain));
  const Metrics metrics = strict.take_metrics();
  const Learner& learner = *plain.impl().learner;
  EXPECT_TRUE(metrics.contains("actor_loss"));
  EXPECT_EQ(metrics.contains("critic_loss"), learner.has_critic);
  EXPECT_EQ(metrics, plain.take_metrics());
  EXPECT_TRUE(strict.policy().data() == plain.policy().data());
  if (learner.has_critic) {
    const std::vector<float> seen(learner.problem.critic_observation, 0.5F);
    const std::vector<float> action(learner.critic_model.side_inputs(), 0.5F);
    EXPECT_EQ(strict.value(seen, action), plain.value(seen, action));
  }

  for (Trainer* trainer : {&plain, &strict}) {
    StateAccess(trainer->impl()).write("actor.hidden.0.bias", std::vector(16, 0.25));
    trainer->impl().finish_restoring(true);
    trainer->advance(32);
  }
  EXPECT_TRUE(bits_of(strict) == bits_of(plain));
}

class OnADevice : public LearnerTest {};

TEST_P(OnADevice, TheHostNeverTouchesBatchData) {
  expect_same_when_sealed(config(), {});

  Task task;
  task.spec.privileged_size = 3;
  task.spec.action_low = {-1, 0};
  task.spec.action_high = {1, 3};
  task.spec.rest_action = {0, 1};
  if (!is_apg()) task.filler = 1;
  expect_same_when_sealed(with_every_option(), task);
}

TEST_P(OnADevice, AFaultReachesTheHost) {
  SealedDevice sealed;
  Trainer trainer =
      trainer_on(sealed.backend(), config(is_apg() ? "env.bonus=1e38" : "reward_scale=1e30"), {});
  const std::string network = is_apg() ? "actor." : is_ppo() ? "critic." : "critic1.";
  const std::vector<double> weights = state_of(trainer, network);
  EXPECT_THAT(error_of<TrainingError>([&] { trainer.advance(100); }),
              testing::HasSubstr("is not finite"));
  EXPECT_EQ(state_of(trainer, network), weights);
}

INSTANTIATE_TEST_SUITE_P(Each, OnADevice, kEveryLearner, learner_name);

TEST(SealedDevice, TrainsTeamsWithATeacher) {
  Task task;
  task.spec.agents = 2;
  expect_same_when_sealed(configure("ppo_gru", "imitation_ratio=1 teacher_forcing_updates=3"), task,
                          [](const TeacherInput& /*input*/, std::span<float> actions) {
                            std::ranges::fill(actions, 0.5F);
                          });
}

TEST(SealedDevice, TrainsDiscreteActionsWithATeacher) {
  Task task;
  task.spec.discrete_actions = true;
  task.spec.action_low = {-1, 0};
  task.spec.action_high = {1, 3};
  expect_same_when_sealed(configure("ppo_gru"), task,
                          [](const TeacherInput& /*input*/, std::span<float> actions) {
                            std::ranges::fill(actions, 1);
                          });
}

TEST(SealedDeviceDeathTest, StopsAHostThatReadsItsMemory) {
  SealedDevice sealed;
  const Trainer trainer = trainer_on(sealed.backend(), configure("sac"), {});
  const volatile float* weights = trainer.impl().learner->actor.parameters().data();
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_DEATH(std::printf("%f", *weights), "");
}

}  // namespace
}  // namespace alula::probe
