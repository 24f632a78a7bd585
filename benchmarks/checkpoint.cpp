// The time and peak memory of saving and loading a full replay buffer.
//
//   bench_checkpoint [TRANSITIONS]...      1000000 and 10000000 by default; writes to $TMPDIR

#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <filesystem>
#include <string>
#include <vector>

#include "alula/trainer.h"

namespace {

namespace fs = std::filesystem;

double peak_megabytes() {
#ifdef __APPLE__
  constexpr double kBytesPerUnit = 1;
#else
  constexpr double kBytesPerUnit = 1024;
#endif
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return static_cast<double>(usage.ru_maxrss) * kBytesPerUnit / 1e6;
}

template <class Action>
double seconds_of(const Action& action) {
  const auto start = std::chrono::steady_clock::now();
  action();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// Each measurement needs a peak of its own.
template <class Action>
bool succeeds_in_child(const Action& action) {
  const pid_t child = fork();
  if (child == 0) {
    action();
    std::fflush(stdout);
    _exit(0);
  }
  int status = 1;
  return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

void fill_and_save(std::int64_t transitions, const std::string& path) {
  alula::Config config;
  config.task = "recall";
  config.algorithm = "sac";
  config.preset = false;
  config.n_envs = 100;
  config.steps = config.buffer_size = transitions;
  config.learning_starts = transitions + 1;
  alula::Trainer trainer(config);
  trainer.advance(transitions);
  const double before = peak_megabytes();
  const double seconds = seconds_of([&] { trainer.save(path); });
  fmt::print("| {} | {:.1f} | {:.1f} | {:.3f} | {:.1f} ", transitions,
             static_cast<double>(fs::file_size(path)) / 1e6, before, seconds, peak_megabytes());
}

void load(const std::string& path) {
  const double seconds = seconds_of([&] { alula::Trainer::load(path); });
  fmt::print("| {:.3f} | {:.1f} |\n", seconds, peak_megabytes());
}

}  // namespace

int main(int argc, char** argv) {
  std::vector<std::string> sizes(argv + 1, argv + argc);
  if (sizes.empty()) sizes = {"1000000", "10000000"};
  const std::string path =
      fs::temp_directory_path() / fmt::format("alula-{}.safetensors", getpid());
  std::puts(
      "| Transitions | File, MB | Memory before, MB | Save, s | Peak, MB | Load, s | Peak, MB |\n"
      "| --- | --- | --- | --- | --- | --- | --- |");
  std::fflush(stdout);
  for (const std::string& size : sizes) {
    const bool succeeded = succeeds_in_child([&] { fill_and_save(std::stoll(size), path); }) &&
                           succeeds_in_child([&] { load(path); });
    std::remove(path.c_str());
    if (!succeeded) return 1;
  }
}
