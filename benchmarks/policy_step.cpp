// Times one step of a 64 × 64 policy, checks included.

#include <alula/alula.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <vector>

namespace {

double nanoseconds_per_step(const alula::Policy& policy) {
  using Clock = std::chrono::steady_clock;
  constexpr int kSteps = 20'000;
  alula::PolicyState state(policy);
  std::vector<float> observation(policy.observation_size(), 0.1F);
  std::vector<float> action(policy.action_size());
  std::array<double, 21> times{};
  for (double& time : times) {
    const auto start = Clock::now();
    for (int step = 0; step < kSteps; ++step) {
      policy.act(observation, action, state);
      observation[0] = action[0];  // as in a control loop, steps cannot overlap
    }
    time = std::chrono::duration<double, std::nano>(Clock::now() - start).count() / kSteps;
  }
  std::sort(times.begin(), times.end());
  return times[times.size() / 2];
}

}  // namespace

int main() {
  for (const char* task : {"pendulum", "quadrotor"}) {
    alula::Config config;
    config.task = task;
    config.actor_hidden = {64, 64};
    const alula::Policy policy = alula::Trainer(config).policy();
    fmt::print("{}, {} inputs: {:.0f} ns a step\n", task, policy.observation_size(),
               nanoseconds_per_step(policy));
  }
}
