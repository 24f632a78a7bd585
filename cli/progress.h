#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

#include "alula/trainer.h"

namespace alula::cli {

/// Shows on stderr how far a run is: a bar on a terminal, and otherwise a line now and then.
class Progress {
 public:
  Progress(std::int64_t first_step, std::int64_t total_steps);

  /// Takes the bar away, so that whatever comes next starts on a clean line.
  ~Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  /// Remembers the latest returns.
  void record(const Metrics& metrics);

  /// Shows the state if that is due. Cheap enough to call at every step.
  void update(std::int64_t step);

 private:
  using Clock = std::chrono::steady_clock;

  std::string describe(std::int64_t step) const;
  void draw_bar(std::int64_t step, const std::string& description) const;

  std::int64_t total_steps_;
  bool is_terminal_;
  Clock::time_point start_ = Clock::now();
  unsigned calls_ = 0;
  std::int64_t shown_step_;
  double shown_seconds_ = 0;
  double recent_steps_ = 0;
  double recent_seconds_ = 0;
  std::optional<double> training_return_;
  std::optional<double> evaluation_return_;
};

}  // namespace alula::cli
