#pragma once

#include <chrono>
#include <deque>

#include "os/mpi.h"
#include "os/workers.h"

namespace alula::sweep {

/// Hands jobs to workers as they fall free. Under MPI each rank has one: rank 0 calls `run`, and
/// the others `serve`. Rank 0 reaches its own workers by the same messages as theirs.
class Scheduler {
 public:
  /// `ranks` may be null. If a rank's `identity` is not that of rank 0, `run` throws ConfigError.
  Scheduler(Workers& workers, Ranks* ranks, std::string identity,
            std::function<bool()> should_stop);

  /// Waits until the other ranks have stopped their jobs.
  ~Scheduler();

  struct Jobs {
    int count;
    std::function<std::string(int id)> make;
    std::function<bool(const JobResult& result)> on_result;  // false: start no more
    std::function<void(std::int64_t steps)> on_tick{};       // with the steps of all jobs
  };

  /// Starts the jobs in order and waits for them. Returns false if any rank was asked to stop.
  bool run(const Jobs& jobs);

  /// Runs the jobs that rank 0 sends, until its Scheduler ends.
  void serve();

  /// The rank of each idle worker, known after the first `run`. Shorten it to use fewer.
  std::deque<int> idle;

 private:
  enum class Kind { kHello, kStart, kSteps, kResult, kStop, kGoodbye };
  struct Header {
    Kind kind;
    std::int64_t number = 0;  // of workers, of the job or of steps
    JobResult result{};
  };

  void send(int to, const Header& header, const std::string& text = {});
  void stop();
  std::optional<JobResult> poll();

  Workers& workers_;
  Ranks* ranks_;
  int rank_;
  std::string identity_;
  std::function<bool()> should_stop_;
  std::deque<std::string> to_self_;
  std::vector<std::int64_t> sizes_;  // by rank; 0 until it has said hello
  std::vector<std::int64_t> steps_;
  std::chrono::steady_clock::time_point next_report_;
  int odd_rank_ = 0;
  int running_here_ = 0;
  int goodbyes_ = 0;
  bool is_stopped_ = false;
};

}  // namespace alula::sweep
