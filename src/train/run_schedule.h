#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>

#include "config/settings.h"

namespace alula {

/// Something that is due at each multiple of `steps`, or never if that is 0.
struct Period {
  std::int64_t steps = 0;

  std::int64_t next_after(std::int64_t step) const {
    constexpr std::int64_t kNever = std::numeric_limits<std::int64_t>::max();
    return steps == 0 ? kNever : step + std::min(steps - step % steps, kNever - step);
  }
};

/// When a run logs, evaluates and saves. No clock has a say, so equal runs leave equal records.
struct RunSchedule {
  Period log;
  Period evaluation;
  Period checkpoint;
};

inline RunSchedule make_schedule(const Settings& settings, bool evaluates) {
  constexpr std::int64_t kLines = 100;
  constexpr std::int64_t kFewestStepsPerLine = 100;
  constexpr std::int64_t kLongRun = 1'000'000;
  const std::int64_t line = std::max(settings.steps / kLines, kFewestStepsPerLine);
  const std::int64_t lines_per_evaluation = settings.steps < kLongRun ? 10 : 5;
  const std::int64_t evaluation =
      settings.eval_interval > 0 ? settings.eval_interval : line * lines_per_evaluation;
  return {.log = {settings.log_interval > 0 ? settings.log_interval : line},
          .evaluation = {evaluates ? evaluation : 0},
          .checkpoint = {settings.checkpoint_interval}};
}

}  // namespace alula
