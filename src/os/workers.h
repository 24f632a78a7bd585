#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace alula {

/// Plain bytes, since it passes between processes.
struct JobResult {
  enum class Status { kDone, kRefused, kFailed, kStopped };
  JobResult(Status how = Status::kFailed, std::string_view text = {},  // NOLINT(*-explicit-*)
            double number = 0);

  int id = 0;
  Status status;
  double value;
  std::array<char, 2000> message{};  // the end of a long text, where a traceback names the cause
};

/// Runs each job in a process of its own, so that a crash costs one job and Python environments
/// share no interpreter lock. Only the constructor forks this process, which MPI may forbid once it
/// has begun, and which gets slower as it grows: each worker is an idle copy that forks the jobs.
/// They die with it. A signal that would end them asks their jobs to stop instead.
class Workers {
 public:
  /// Tells how many steps the job has taken, and answers whether to stop. Cheap.
  using Heartbeat = std::function<bool(std::int64_t steps)>;

  struct Program {
    /// What it throws becomes the result: ConfigError and FileError refuse, and others fail.
    std::function<JobResult(const std::string& job, const Heartbeat& should_stop)> run;
    std::function<void()> clean_up{};  // the last thing that a job's process does
    std::function<int()> fork{};       // in place of fork(2)
  };

  Workers(int count, const Program& program);

  /// Stops the jobs and waits for them.
  ~Workers();

  int size() const { return static_cast<int>(workers_.size()); }

  /// Some worker must be free.
  void start(int id, const std::string& job);

  /// That of a job that has ended, if one does within the time.
  std::optional<JobResult> wait(int milliseconds);

  /// Asks the jobs, and all later ones, to stop.
  void stop();

  /// Summed over all jobs so far.
  std::int64_t steps() const;

 private:
  struct Worker;
  std::vector<std::unique_ptr<Worker>> workers_;
};

}  // namespace alula
