#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "alula/run.h"

namespace alula {

/// A run's periodic evaluation. It shares no environment or random stream with training, and plays
/// the same episodes each time, so that results compare.
class RunEvaluator {
 public:
  RunEvaluator(const Trainer& trainer, const std::function<std::unique_ptr<Env>()>& make_env);

  bool is_enabled() const { return episodes_ > 0; }

  /// The "eval/" metrics, with the task's parameters as they are now; nothing if stopped.
  std::optional<Metrics> measure(const Policy& policy, const std::function<bool()>& should_stop);

 private:
  void apply(const Parameters& parameters);

  int episodes_;
  std::uint64_t seed_;
  std::unique_ptr<Env> env_;  // null for the built-in task
  Parameters applied_;        // to env_
};

inline constexpr const char* kMeanReturnMetric = "eval/mean_return";

}  // namespace alula
