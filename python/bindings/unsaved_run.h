#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>

#include "alula/run.h"
#include "train/run_evaluator.h"

namespace alula::python {

/// A Run without a folder: it reports and evaluates at the same steps, and writes nothing.
class UnsavedRun {
 public:
  UnsavedRun(Trainer trainer, const std::function<std::unique_ptr<Env>()>& make_evaluation_env);

  bool train(const RunCallbacks& callbacks);
  bool advance(std::int64_t steps, const RunCallbacks& callbacks);
  Trainer& trainer() { return trainer_; }

 private:
  bool advance_to(std::int64_t goal, const RunCallbacks& callbacks);
  bool report(bool evaluates, const RunCallbacks& callbacks);
  void read_clock();

  Trainer trainer_;
  RunEvaluator evaluator_;
  std::int64_t reported_step_;
  std::int64_t evaluated_step_;
  double seconds_ = 0;  // spent training
  double reported_seconds_ = 0;
  std::chrono::steady_clock::time_point clock_read_at_;
};

}  // namespace alula::python
