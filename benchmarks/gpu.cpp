// What an update sends to a GPU, and how long it takes there and on this machine's CPU.
//
//   bench_gpu [--count]      --count times nothing, and so also serves for the stand-in

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <sstream>
#include <string>

#include "ops/cuda/cuda.h"
#include "run/trainer_impl.h"

namespace alula {
namespace {

struct Case {
  const char* name;
  std::string keys;
};

const std::string kSac = "task=pendulum preset=false learning_starts=0 buffer_size=10000 ";
const std::array<Case, 6> kCases = {{
    {"SAC 256, batch 256", kSac + "actor_hidden=[256,256] critic_hidden=[256,256]"},
    {"SAC 1024, batch 4096",
     kSac + "actor_hidden=[1024,1024] critic_hidden=[1024,1024] batch_size=4096"},
    {"TD3 256, batch 256", kSac + "algorithm=td3 actor_hidden=[256,256] critic_hidden=[256,256]"},
    {"SAC GRU, 32 x 32 steps", kSac + "actor_gru=32 critic_gru=32 batch_size=32"},
    {"PPO, 16384 vehicles",
     "task=multirotor algorithm=ppo n_envs=16384 n_steps=16 batch_size=65536 actor_gru=[] "
     "actor_hidden=[64,64]"},
    {"APG, 16384 vehicles", "task=multirotor algorithm=apg n_envs=16384 n_steps=32"},
}};

Config config_of(const std::string& keys) {
  Config config{.steps = 1'000'000'000, .shards = 1};
  std::istringstream words(keys);
  for (std::string word; words >> word;) {
    config.set(word.substr(0, word.find('=')), word.substr(word.find('=') + 1));
  }
  return config;
}

/// Of calls that take two seconds in all, after one that is not counted.
template <class Call>
double seconds_per(const Call& call) {
  using Clock = std::chrono::steady_clock;
  call();
  const Clock::time_point start = Clock::now();
  for (int calls = 1;; ++calls) {
    call();
    const std::chrono::duration<double> passed = Clock::now() - start;
    if (passed.count() > 2) return passed.count() / calls;
  }
}

void time_on(const Case& each, const std::string& device) {
  constexpr int kAtOnce = 16;
  const Config config = config_of(each.keys + " device=" + device);
  if (config.n_envs) {
    Trainer trainer(config);
    const double steps = 1.0 * trainer.impl().settings().n_envs * trainer.impl().settings().n_steps;
    const double seconds = seconds_per([&] { trainer.advance(static_cast<std::int64_t>(steps)); });
    fmt::print("  {}: {:.2f} million steps a second\n", device, steps / seconds / 1e6);
    return;
  }
  Trainer single(config);
  Trainer many(
      config_of(fmt::format("{} device={} gradient_steps={}", each.keys, device, kAtOnce)));
  fmt::print("  {}: {:.3f} ms an update, and {:.3f} ms with a step for each\n", device,
             1e3 * seconds_per([&] { many.advance(1); }) / kAtOnce,
             1e3 * seconds_per([&] { single.advance(1); }));
}

/// With few rows and vehicles, which changes no count but that of the sums that take two launches.
void count(const Case& each, bool is_small) {
  Config config = config_of(each.keys + " device=cuda");
  if (is_small && config.n_envs) config.n_envs = 64;
  if (is_small && config.batch_size > 256) config.batch_size = config.n_envs ? 256 : 8;
  Trainer trainer(config);
  Learner& learner = *trainer.impl().learner;
  std::array<cuda::Traffic, 2> sums{};  // of steps, and of updates
  std::array<int, 2> calls{};
  cuda::Traffic last = cuda::traffic_of(learner.device);
  for (bool is_first = true; calls[1] < 4; is_first = false) {
    const bool updates = learner.is_update_due();
    updates ? learner.device.as_one([&] { learner.update(); })
            : trainer.impl().collection->step(learner.steps + 1);
    learner.device.as_one([] {});  // which sends what is left
    const cuda::Traffic now = cuda::traffic_of(learner.device);
    using cuda::Traffic;
    for (const auto member : {&Traffic::kernels, &Traffic::products, &Traffic::graphs,
                              &Traffic::bytes_up, &Traffic::bytes_down, &Traffic::waits}) {
      if (!is_first) sums.at(updates ? 1 : 0).*member += now.*member - last.*member;
    }
    calls.at(updates ? 1 : 0) += is_first ? 0 : 1;
    last = now;
  }
  for (const int i : {1, 0}) {
    const auto& [kernels, products, graphs, captures, up, down, waits] = sums.at(i);
    const double n = calls.at(i);
    fmt::print(
        "  {}: {:.0f} graphs, {:.0f} kernels, {:.0f} products, {:.1f} kB up, {:.1f} kB down, "
        "{:.1f} waits\n",
        i == 1 ? "an update" : "a step", graphs / n, kernels / n, products / n, up / n / 1e3,
        down / n / 1e3, waits / n);
  }
}

}  // namespace
}  // namespace alula

int main(int argc, char** argv) try {
  const bool only_counts = argc > 1 && std::string(argv[1]) == "--count";
  for (const alula::Case& each : alula::kCases) {
    fmt::print("{}\n", each.name);
    alula::count(each, only_counts);
    if (only_counts) continue;
    for (const char* device : {"cuda", "cpu"}) alula::time_on(each, device);
  }
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
