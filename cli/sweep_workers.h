#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "program.h"

namespace alula::cli {

struct Job {
  enum class Kind { kCheckSetting, kRunTrial };
  Kind kind;
  int index;
};

/// Plain bytes, since it passes between processes.
struct Outcome {
  enum class State { kDone, kRefused, kFailed, kStopped };
  Job job{};
  State state = State::kFailed;
  double value = 0;
  std::array<char, 2000> message{};

  /// Keeps the end of a long text, which is where a traceback names the cause.
  void set_text(std::string_view text);
  std::string text() const { return message.data(); }
};

/// Tells how many steps the job has taken, and answers whether to stop. Cheap.
using Heartbeat = std::function<bool(std::int64_t steps)>;

/// Runs each job in a process of its own, so that a crash costs one trial and Python environments
/// share no interpreter lock. Only the constructor forks this process, which MPI may forbid once it
/// has begun: each worker is an idle copy that forks the jobs. They die with it.
class Workers {
 public:
  /// What it throws becomes the outcome: ConfigError and FileError refuse, and others fail.
  using Work = std::function<Outcome(Job job, const Heartbeat& should_stop)>;

  /// The hooks' `close_envs`, if given, is the last thing that a job's process does.
  Workers(int count, const Work& work, const Hooks& hooks);

  /// Stops the jobs and waits for them.
  ~Workers();

  int size() const { return static_cast<int>(workers_.size()); }

  /// Some worker must be free.
  void start(Job job);

  /// That of a job that has ended, if one does within the time.
  std::optional<Outcome> wait(int milliseconds);

  /// Asks the jobs, and all later ones, to stop.
  void stop();

  /// Summed over all jobs so far.
  std::int64_t steps() const;

 private:
  class Worker;
  std::vector<std::unique_ptr<Worker>> workers_;
};

}  // namespace alula::cli
