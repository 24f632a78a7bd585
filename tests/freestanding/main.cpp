// The learner alone, as a microcontroller would have it: no exceptions, RTTI, heap, files, threads,
// Env or configuration. Each algorithm learns that the best action is what it sees.

#include <array>
#include <cmath>
#include <cstdio>
#include <cstdlib>

#include "algorithms/learner.h"
#include "ops/portable/portable_device.h"

#if defined(__cpp_exceptions) || defined(__cpp_rtti)
#error "this program is to be built without exceptions and RTTI"
#endif

// NOLINTBEGIN(misc-new-delete-overloads)
void* operator new(std::size_t /*size*/) { std::abort(); }
void* operator new(std::size_t /*size*/, std::align_val_t /*alignment*/) { std::abort(); }
// NOLINTEND(misc-new-delete-overloads)

namespace alula {
namespace {

constexpr std::array kWidths = {16};

/// An episode is one step, whose reward is −|action − seen|.
class Task final : public Derivative {
 public:
  bool prepare(const Options& /*options*/) override { return true; }
  int tape_rows(int /*envs*/) const override { return 1; }
  void set_difficulty(float /*difficulty*/) override {}
  void record(Matrix tape) override { tape(0, 0) = seen; }
  void step_back(const Step& step) override {
    step.d_action(0, 0) = step.action(0, 0) > step.tape(0, 0) ? 1 : -1;
  }

  float seen = 0;
};

Task the_task;
constexpr std::array<Derivative*, 1> kTasks = {&the_task};
constexpr Problem kProblem{.actor_observation = 1,
                           .critic_observation = 1,
                           .action = 1,
                           .shares_observation = true,
                           .derivatives = kTasks,
                           .tape_rows = 1};

std::array<std::byte, 1 << 15> object_block;
std::array<std::byte, 1 << 18> memory_block;

Settings small_settings(const Algorithm& algorithm) {
  Settings settings;
  settings.steps = settings.buffer_size = 3000;
  settings.batch_size = settings.actor_batch_size = 32;
  settings.actor_hidden = settings.critic_hidden = kWidths;
  settings.actor_activation = settings.critic_activation = "relu";
  settings.actor_learning_rate = settings.critic_learning_rate = 3e-3;
  settings.actor_adam_beta1 = settings.critic_adam_beta1 = 0.9;
  settings.actor_adam_beta2 = settings.critic_adam_beta2 = 0.999;
  settings.actor_adam_epsilon = settings.critic_adam_epsilon = 1e-8;
  settings.reward_scale = 1;
  settings.learning_starts = 300;
  settings.train_freq = settings.gradient_steps = settings.policy_delay = settings.n_step = 1;
  settings.target_update_interval = 1;
  settings.actor_target_update_interval = settings.critic_target_update_interval = 1;
  settings.shared_batch = settings.learn_std = settings.shuffle = true;
  settings.normalize_advantage = true;
  settings.alpha = 0.01;
  settings.exploration_noise = settings.initial_std = settings.clip_range = 0.3;
  settings.n_steps = algorithm.needs_derivative ? 16 : 128;
  settings.n_epochs = 4;
  return settings;
}

/// The mean reward of the last 500 steps.
float train(Learner& learner) {
  Random random;
  float reward_sum = 0;
  while (learner.steps < learner.settings.steps) {
    const float seen = the_task.seen = random.uniform(-0.9F, 0.9F);
    float action = 0;
    const std::array<std::uint8_t, 1> yes = {1};
    const std::array outcome = {Outcome::kTerminated};
    const ObservationBatch batch{ConstMatrix(&seen, 1, 1), {}, yes};
    const Observations now{batch, batch, yes, {}};
    learner.act(0, now, {&action, 1, 1});
    const std::array reward = {-std::abs(action - seen)};
    learner.record(0, {now, ConstMatrix(&action, 1, 1), reward, outcome, batch.observation,
                       batch.observation, OutcomeCounts(outcome)});
    learner.end_steps(1);
    while (learner.is_update_due()) learner.update();
    if (learner.steps > learner.settings.steps - 500) reward_sum += reward[0];
  }
  return reward_sum / 500;
}

bool learns(const Algorithm& algorithm) {
  PortableDevice device;
  const Settings settings = small_settings(algorithm);
  Resources measuring{device, {}, {}};
  for (std::size_t size = 0; algorithm.make(settings, kProblem, measuring) == nullptr; size += 64) {
    if (size > object_block.size()) return false;
    measuring.objects = Arena(std::span(object_block).first(size));
    measuring.memory = {};
  }
  const auto bytes = static_cast<std::size_t>(measuring.memory.bytes_needed());
  if (measuring.memory.fits() || bytes > memory_block.size()) return false;

  memory_block.fill({});
  Resources resources{device, Arena(object_block), Arena(std::span(memory_block).first(bytes))};
  Learner* learner = algorithm.make(settings, kProblem, resources);
  if (!resources.memory.fits()) return false;
  learner->initialize();
  const float reward = train(*learner);
  std::printf("%s: %.3f in %zu bytes\n", algorithm.name.data(), reward, bytes);
  return reward > -0.35F &&
         !learner->take_fault();  // to do nothing gives −0.45, or less with noise
}

}  // namespace
}  // namespace alula

int main() {
  int failures = 0;
  for (const alula::Algorithm* algorithm : alula::algorithms()) {
    failures += alula::learns(*algorithm) ? 0 : 1;
  }
  return failures;
}
