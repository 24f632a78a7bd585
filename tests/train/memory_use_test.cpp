#include <atomic>
#include <cstdlib>
#include <new>

#include "config/keys.h"
#include "model/architecture.h"
#include "run/sizing.h"
#include "train/probe.h"

// Every form is replaced, since a sanitizer's own would not match ours.

namespace {

std::atomic<std::size_t> allocations = 0;
std::atomic<std::size_t> allocated_bytes = 0;

void* allocate(std::size_t size, std::align_val_t alignment = std::align_val_t(16)) noexcept {
  allocations += 1;
  allocated_bytes += size;
  void* block = nullptr;
  const std::size_t multiple = std::max(static_cast<std::size_t>(alignment), sizeof(void*));
  return posix_memalign(&block, multiple, std::max<std::size_t>(size, 1)) == 0 ? block : nullptr;
}

void* or_throw(void* block) { return block != nullptr ? block : throw std::bad_alloc(); }

}  // namespace

using std::align_val_t;
using std::nothrow_t;
using std::size_t;

void* operator new(size_t size) { return or_throw(allocate(size)); }
void* operator new[](size_t size) { return or_throw(allocate(size)); }
void* operator new(size_t size, align_val_t to) { return or_throw(allocate(size, to)); }
void* operator new[](size_t size, align_val_t to) { return or_throw(allocate(size, to)); }
void* operator new(size_t size, const nothrow_t&) noexcept { return allocate(size); }
void* operator new[](size_t size, const nothrow_t&) noexcept { return allocate(size); }
void operator delete(void* block) noexcept { std::free(block); }
void operator delete[](void* block) noexcept { std::free(block); }
void operator delete(void* block, size_t) noexcept { std::free(block); }
void operator delete[](void* block, size_t) noexcept { std::free(block); }
void operator delete(void* block, align_val_t) noexcept { std::free(block); }
void operator delete[](void* block, align_val_t) noexcept { std::free(block); }
void operator delete(void* block, size_t, align_val_t) noexcept { std::free(block); }
void operator delete[](void* block, size_t, align_val_t) noexcept { std::free(block); }

namespace alula::probe {
namespace {

using testing::AllOf;
using testing::HasSubstr;

/// The first call of `advance` starts the threads.
std::size_t allocations_in_training(Trainer trainer) {
  trainer.advance(0);
  const std::size_t before = allocations;
  trainer.advance(100);
  trainer.restart_episodes();
  trainer.advance(100);
  const std::size_t count = allocations - before;
  EXPECT_TRUE(trainer.take_metrics().contains("actor_loss"));
  EXPECT_GT(allocations, before + count) << "the counter is not in use";
  return count;
}

class MemoryUse : public LearnerTest {};

TEST_P(MemoryUse, TrainingAllocatesNothing) {
  Task task;
  if (!is_apg()) task.filler = 1;
  task.spec.privileged_size = 3;
  task.spec.metrics = {{"length"}};
  EXPECT_EQ(allocations_in_training(Trainer(config(), env_of({}))), 0U);
  EXPECT_EQ(allocations_in_training(Trainer(with_every_option("threads=3"), env_of(task))), 0U);
  std::string large = "task=pendulum n_envs=4 actor_hidden=128,128 threads=2 ";
  if (!is_apg()) large += is_ppo() ? "batch_size=64" : "batch_size=64 train_freq=10";
  Trainer built_in(config(large));
  if (is_apg()) built_in.advance(32);  // a simulation takes its scratch when a thread first runs it
  EXPECT_EQ(allocations_in_training(std::move(built_in)), 0U);
}

TEST_P(MemoryUse, TheLearnerGetsWhatWasMeasured) {
  std::size_t asked = 0;
  const Backend counting{&cpu_device(),
                         [&](std::size_t size) { return allocate_zeroed(asked = size); }};
  const Task task{.envs = 50};
  Trainer trainer(
      std::make_unique<Trainer::Impl>(TrainerParts{.config = config("actor_hidden=100,100"),
                                                   .env = env_of(task),
                                                   .teacher = {},
                                                   .teacher_policy = {},
                                                   .backend = counting}));
  const Settings& settings = trainer.impl().settings();
  EXPECT_GT(asked, sizeof(float) * 4 * 100 * 100);  // weights, gradients and two moments
  EXPECT_NEAR(RunSize(settings, trainer.impl().learner->problem).bytes / asked, 1, 0.02);
}

TEST_P(MemoryUse, TheMostLayersThatAConfigurationMayHaveFit) {
  std::string widths = "=2";
  for (int layer = 1; layer < kMaxLayers; ++layer) widths += ",2";
  std::string keys = is_ppo() || is_apg() ? "" : "shared_batch=false";
  for (const std::string network : {" actor_", " critic_"}) {
    if (is_apg() && network == " critic_") continue;
    for (const Stack& stack : stacks()) keys += network + stack.name + widths;
  }
  EXPECT_TRUE(trained(config(keys), {}, 32).take_metrics().contains("actor_loss"));
}

TEST_P(MemoryUse, AbsurdSizesAreRefusedBeforeAnythingIsAllocated) {
  const std::string wide = "actor_hidden=65536,65536,65536,65536,65536,65536,65536,65536,65536";
  std::vector<std::pair<std::string, std::string>> sizes = {
      {is_ppo() ? "n_steps=16777216 n_envs=1048576" : "buffer_size=1e15",
       is_ppo() ? "lower n_steps" : "lower buffer_size"},
      {wide + ",65536,65536,65536,65536,65536,65536,65536 critic_gru=65536,65536", "widths"},
      {std::string("critic_hidden=65536 batch_size=16777216 sequence_length=65536") +
           (is_ppo() ? " n_steps=16777216" : ""),
       "lower batch_size"},
      {wide + " n_envs=1048576", "lower n_envs"},
  };
  if (is_apg()) {
    sizes = {{"n_steps=16777216 n_envs=1048576", "lower n_steps"},
             {wide + ",65536,65536,65536,65536,65536,65536,65536", "widths"},
             {wide + " n_envs=1048576", "lower n_steps or n_envs"}};
  }
  for (const auto& [keys, advice] : sizes) {
    const Config settings = config("task=pendulum " + keys);
    const std::size_t before = allocated_bytes;
    EXPECT_THAT(error_of<ConfigError>([&] { Trainer{settings}; }),
                AllOf(HasSubstr("GB of memory"), HasSubstr(advice)));
    EXPECT_LT(allocated_bytes - before, 1'000'000U);
  }
}

INSTANTIATE_TEST_SUITE_P(Each, MemoryUse, kEveryLearner, learner_name);

TEST(MemoryUseOfTeams, TrainingWithATeacherAllocatesNothing) {
  Task task;
  task.spec.agents = 2;
  const Scratch scratch;
  const std::string path = scratch / "path";
  trained(configure("ppo_gru"), task, 0).policy().save(path);
  Config config = configure("ppo_gru", "imitation_ratio=1 teacher_forcing_updates=3");
  config.teacher = path;
  EXPECT_EQ(allocations_in_training(Trainer(config, env_of(task))), 0U);
}

}  // namespace
}  // namespace alula::probe
