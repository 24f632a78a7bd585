// Steps per second of the quadrotor simulator alone, on one core, with sensor noise and both
// observations written. Without a pilot vehicles crash often, so this includes many resets.

#include <fmt/format.h>

#include <algorithm>
#include <chrono>

#include "alula/random.h"
#include "alula/tasks.h"
#include "tasks/env_buffers.h"

namespace {

constexpr int kStepsPerRound = 1'000'000;
constexpr int kRounds = 10;
constexpr int kActionSets = 16;

void measure(int count) {
  const auto env = alula::make_task("quadrotor", count, {}, alula::TaskMode::kTraining);
  alula::EnvBuffers buffers(*env);
  buffers.reset(*env, 1);

  const std::vector<float>& hover = env->spec().rest_action;
  const std::size_t set_size = hover.size() * static_cast<std::size_t>(count);
  std::vector<float> actions(kActionSets * set_size);
  alula::Random random;
  for (float& action : actions) action = hover[0] + random.uniform(-0.1F, 0.1F);

  const int steps = kStepsPerRound / count;
  double best = 0;
  for (int round = 0; round < kRounds; ++round) {
    const auto start = std::chrono::steady_clock::now();
    for (int step = 0; step < steps; ++step) {
      buffers.step(*env, std::span(actions).subspan(step % kActionSets * set_size, set_size));
    }
    const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
    best = std::max(best, steps * count / seconds.count());
  }
  fmt::print("{:5} environments: {:5.1f}M steps/s\n", count, best / 1e6);
}

}  // namespace

int main() {
  for (const int count : {16, 128, 1024, 4096}) measure(count);
}
