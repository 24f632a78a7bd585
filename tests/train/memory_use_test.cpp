#include <atomic>
#include <cstdlib>
#include <new>

#include "train/probe.h"
#include "train/sizing.h"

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
  Task task{.filler = 1};
  task.spec.privileged_size = 3;
  task.spec.metrics = {{"length"}};
  const std::string options =
      "normalize_observations=true normalize_rewards=true critic_layer_norm=true activation=gelu "
      "noise_correlation=0.5 weight_decay=0.1 max_grad_norm=1 threads=3 ";
  const std::string own = is_ppo() ? "lr_schedule=kl" : "shared_batch=false n_step=3";
  EXPECT_EQ(allocations_in_training(Trainer(config(), env_of({}))), 0U);
  EXPECT_EQ(allocations_in_training(Trainer(config(options + own), env_of(task))), 0U);
  const std::string large = "task=pendulum n_envs=4 actor_hidden=128,128 batch_size=64 threads=2 ";
  EXPECT_EQ(allocations_in_training(Trainer(config(large + (is_ppo() ? "" : "train_freq=10")))),
            0U);
}

// No buffer here reaches a megabyte, from where on it would bypass operator new.
TEST_P(MemoryUse, TheEstimateIsWithinAFactorOfTwo) {
  const auto measure = [](const std::string& keys, int envs = 2) {
    Task task{.envs = envs};
    task.spec.observation_size = 10;
    const Config settings = config(keys);
    std::unique_ptr<Env> env = env_of(task);
    const std::size_t before = allocated_bytes;
    const Trainer trainer(settings, std::move(env));
    const auto bytes = static_cast<double>(allocated_bytes - before);
    const Settings& resolved = trainer.engine().settings();
    return std::pair(bytes, estimate_memory(resolved, make_problem(resolved, task.spec)));
  };
  const bool has_windows = GetParam().ends_with("_gru") && !is_ppo();
  const std::string batch = has_windows ? "batch_size=300 " : "batch_size=1500 ";
  const std::string wide = "actor_hidden=100,100 critic_hidden=100,100 ";
  std::vector<std::pair<std::string, int>> sizes = {
      {is_ppo() ? "n_steps=9000" : "buffer_size=20000", 2},
      {"actor_hidden=400,400 critic_hidden=400,400", 2},
      {wide + batch + (is_ppo() ? "n_steps=750" : ""), 2},
      {wide + (is_ppo() ? "n_steps=4" : ""), 2000},
  };
  if (!is_ppo()) sizes.emplace_back(batch + "shared_batch=false", 2);
  if (has_windows) sizes.emplace_back(wide + "sequence_length=1 batch_size=1000", 2);

  // What does not grow with the sizes, such as reading the configuration, drops out.
  const auto [base_bytes, base_estimate] = measure("");
  for (const auto& [keys, envs] : sizes) {
    const auto [bytes, estimate] = measure(keys, envs);
    const double ratio = (estimate - base_estimate) / (bytes - base_bytes);
    EXPECT_THAT(ratio, AllOf(testing::Gt(0.5), testing::Lt(2))) << keys << ", " << envs << " envs";
  }
}

TEST_P(MemoryUse, AbsurdSizesAreRefusedBeforeAnythingIsAllocated) {
  const std::string wide = "actor_hidden=65536,65536,65536,65536,65536,65536,65536,65536,65536";
  const std::vector<std::pair<std::string, std::string>> sizes = {
      {is_ppo() ? "n_steps=16777216 n_envs=1048576" : "buffer_size=1e15",
       is_ppo() ? "lower n_steps" : "lower buffer_size"},
      {wide + ",65536,65536,65536,65536,65536,65536,65536 critic_gru=65536,65536", "widths"},
      {std::string("critic_hidden=65536 batch_size=16777216 sequence_length=65536") +
           (is_ppo() ? " n_steps=16777216" : ""),
       "lower batch_size"},
      {wide + " n_envs=1048576", "lower n_envs"},
  };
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
