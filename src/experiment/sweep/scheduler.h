#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "os/mpi.h"
#include "os/workers.h"

namespace alula::sweep {

/// Hands jobs to workers as they fall free: this process's, and under MPI those of the other ranks,
/// which must be in `serve`.
class Scheduler {
 public:
  /// `ranks` may be null. `identity` is any text that ranks with the same command agree on; for one
  /// that does not, `run` throws ConfigError.
  Scheduler(Workers& workers, Ranks* ranks, std::string identity,
            std::function<bool()> should_stop);

  /// Stops the other ranks and waits for them.
  ~Scheduler();
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;

  struct Jobs {
    int count;
    std::function<std::string(int id)> make;
    /// After it returns false, no more jobs start.
    std::function<bool(const JobResult& result)> on_result;
    /// Called every few milliseconds, with the steps that all jobs have taken.
    std::function<void(std::int64_t steps)> on_tick{};
  };

  /// Starts the jobs in order and waits for them. Returns false if any rank was asked to stop.
  bool run(const Jobs& jobs);

  /// The jobs that can run at once, known after the first `run`.
  int capacity() const { return static_cast<int>(free_.size()); }

  /// Uses no more workers than that from now on. Not for use within `run`.
  void limit_capacity(int count);

 private:
  void count_workers();
  void stop();
  std::optional<JobResult> next_result();

  Workers& workers_;
  Ranks* ranks_;
  std::string identity_;
  std::function<bool()> should_stop_;
  bool is_stopped_ = false;
  std::vector<int> free_;            // the rank of each idle worker
  std::vector<std::int64_t> steps_;  // by rank
};

/// On a rank other than 0: runs the jobs that its Scheduler sends, until that ends.
void serve(Workers& workers, Ranks& ranks, const std::string& identity,
           const std::function<bool()>& should_stop);

}  // namespace alula::sweep
