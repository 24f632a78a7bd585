// Predicts what shards give on more cores than this machine has. docs/benchmarks.md has the
// method.
//
//   bench_scaling SHARDS TASK|FILE.toml [KEY=VALUE]...

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <chrono>
#include <numeric>
#include <span>
#include <string>
#include <vector>

#include "ops/cpu/cpu_device.h"
#include "run/trainer_impl.h"

namespace alula {
namespace {

constexpr int kRounds = 5;

double now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

/// Runs tasks in turn, and keeps the time that a team of threads would have needed for them.
struct ImaginedTeam {
  static void run(int count, Device::Task task, const void* closure) {
    const int team = threads;
    const int used = std::min(team, count);
    const double start = now() - saved;
    double longest = 0;
    const double earlier_hops = hops;
    threads = team / used;
    for (int thread = 0; thread < used; ++thread) {
      const double begin = now() - saved;
      hops = earlier_hops;
      for (int i = count * thread / used; i < count * (thread + 1) / used; ++i) task(closure, i);
      longest = std::max(longest, now() - saved - begin);
    }
    threads = team;
    hops += std::bit_width(static_cast<unsigned>(used - 1));  // work is handed down a tree
    if (used > 1) saved = now() - start - longest;
  }

  static void form(int size) {
    threads = size;
    saved = hops = 0;
  }

  static inline int threads;
  static inline double saved, hops;
};

/// What one of as many ranks as there are shards would receive.
struct ByteCounter final : Peers {
  void share(void* /*rows*/, std::size_t row_bytes) override {
    bytes += static_cast<double>(row_bytes) * others;
  }
  void trade(Matrix rows) override { share(nullptr, sizeof(float) * rows.cols / rows.rows); }

  int others = 0;
  double bytes = 0;
};

/// The seconds in which two real threads meet, and read that many floats of each other's.
double seconds_to_exchange(std::size_t floats) {
  constexpr int kMeetings = 5000;
  constexpr std::size_t kLine = kCacheLine / sizeof(float);
  ThreadPool pool(2);
  const ThreadPool::Scope scope(pool);
  std::array<std::vector<float>, 2> blocks;
  blocks.fill(std::vector<float>(floats));
  const double start = now();
  for (int meeting = 0; meeting < kMeetings; ++meeting) {
    parallel_for(2, [&](int thread) {
      std::vector<float>& block = blocks.at((meeting + thread) % 2);
      for (std::size_t i = 0; i < floats; i += kLine) block[i] += 1;
      for (const double end = now() + 2e-6; now() < end;) {  // so that the other thread does start
      }
    });
  }
  return (now() - start) / kMeetings - 2e-6;
}

struct Timing {
  double seconds, work, hops, updates;
};

Timing train(Config config, int shards, int cores, Peers* peers = nullptr) {
  static CpuDevice device({ImaginedTeam::run, nullptr});
  config.shards = shards;
  config.threads = 1;
  Trainer::Impl trainer({.config = config, .backend = Backend{&device, allocate_zeroed}});
  trainer.learner->shards.peers = peers;
  ImaginedTeam::form(cores);
  const double start = now();
  trainer.advance_to(trainer.settings().steps);
  const double seconds = now() - start - ImaginedTeam::saved;
  return {seconds, seconds + ImaginedTeam::saved, ImaginedTeam::hops,
          static_cast<double>(trainer.learner->updates)};
}

template <class Measure>
auto median_of(const Measure& measure, auto seconds_of) {
  std::array<decltype(measure()), kRounds> rounds{};
  std::ranges::generate(rounds, measure);
  std::ranges::sort(rounds, {}, seconds_of);
  return rounds[kRounds / 2];
}

void predict(const Config& config, int shards) {
  const auto time = [&](int parts, int cores) {
    return median_of([&] { return train(config, parts, cores); }, &Timing::seconds);
  };
  const Timing whole = time(1, 1);
  const Timing in_turn = time(shards, 1);
  const Timing spread = time(shards, shards);
  ByteCounter counter;
  counter.others = shards - 1;
  train(config, shards, 1, &counter);

  constexpr std::size_t kFloats = 1 << 16;
  const double hop = median_of([] { return seconds_to_exchange(0); }, std::identity());
  const double per_byte =
      (median_of([] { return seconds_to_exchange(kFloats); }, std::identity()) - hop) /
      (kFloats * sizeof(float));
  const double predicted = spread.seconds + spread.hops * hop + counter.bytes * per_byte;
  fmt::print("a meeting {:.2f} us, between cores {:.0f} GB/s\n", 1e6 * hop, 1e-9 / per_byte);
  fmt::print("{} shards on one thread take {:.2f} times as long as one\n", shards,
             in_turn.seconds / whole.seconds);
  // As Amdahl's law would have it, so that threads which wait for a slower one count too.
  const double serial = (shards * spread.seconds / spread.work - 1) / (shards - 1);
  fmt::print("serial share {:.1f}%, {:.0f} kB to each shard per update\n", 100 * serial,
             counter.bytes / spread.updates / 1e3);
  fmt::print("predicted on {} cores: {:.1f} times as fast\n", shards, whole.seconds / predicted);
}

}  // namespace
}  // namespace alula

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  const std::string& source = words.at(1);
  alula::Config config;
  source.ends_with(".toml") ? void(config = alula::Config::load(source))
                            : config.set("task", source);
  for (const std::string& word : std::span(words).subspan(2)) {
    config.set(word.substr(0, word.find('=')), word.substr(word.find('=') + 1));
  }
  alula::predict(config, std::stoi(words.at(0)));
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\nusage: bench_scaling SHARDS TASK|FILE.toml [KEY=VALUE]...\n",
             error.what());
  return 2;
}
