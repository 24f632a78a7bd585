#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "mpi_ranks.h"
#include "sweep_workers.h"

namespace alula::cli {

/// Hands jobs to workers as they fall free: this process's, and under MPI those of the other ranks,
/// which must be in `follow`.
class Crew {
 public:
  /// `ranks` may be null. `plan` is any text that ranks with the same command agree on; for one
  /// that does not, `run` throws ConfigError.
  Crew(Workers& workers, Ranks* ranks, std::string plan);

  /// Stops the other ranks and waits for them.
  ~Crew();
  Crew(const Crew&) = delete;
  Crew& operator=(const Crew&) = delete;

  struct Observer {
    /// After it returns false, no more jobs start.
    std::function<bool(const Outcome& outcome)> on_outcome;
    /// Called every few milliseconds, with the steps that all jobs have taken.
    std::function<void(std::int64_t steps)> on_tick{};
  };

  /// Starts the jobs in order and waits for them. Returns false if a signal to any rank stopped it.
  bool run(const std::vector<Job>& jobs, const Observer& observer);

  /// The jobs that can run at once, known after the first `run`.
  int capacity() const { return static_cast<int>(free_.size()); }

  /// Uses no more workers than that from now on. Not for use within `run`.
  void limit_capacity(int count);

 private:
  void greet();
  void stop();
  std::optional<Outcome> next_outcome();

  Workers& workers_;
  Ranks* ranks_;
  std::string plan_;
  bool has_greeted_ = false;
  bool is_stopped_ = false;
  std::vector<int> free_;            // the rank of each idle worker
  std::vector<std::int64_t> steps_;  // by rank
};

/// On a rank other than 0: runs the jobs that its Crew sends, until that ends.
void follow(Workers& workers, Ranks& ranks, const std::string& plan);

}  // namespace alula::cli
