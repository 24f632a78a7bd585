#pragma once

#include <chrono>
#include <cstdint>
#include <optional>

#include "alula/run.h"
#include "run/checkpoint.h"
#include "run/run_evaluator.h"

namespace alula {

/// Trains, and stops on schedule to evaluate, report and save. As it stands it writes nothing,
/// which is how Python trains without a run folder; Run derives from it to keep the files.
class RunLoop {
 public:
  /// Without a record, nothing up to the trainer's present step is due any more.
  RunLoop(Trainer trainer, RunEvaluator evaluator, std::optional<RunRecord> record = {});
  RunLoop(RunLoop&&) = default;
  RunLoop& operator=(RunLoop&&) = default;
  virtual ~RunLoop() = default;

  /// As Run's.
  bool train(const RunCallbacks& callbacks) { return advance_to(total(), callbacks); }
  bool advance(std::int64_t steps, const RunCallbacks& callbacks);
  virtual void save() {}

  Trainer& trainer() { return trainer_; }
  RunRecord& record() { return record_; }

 protected:
  virtual bool advance_to(std::int64_t goal, const RunCallbacks& callbacks);
  virtual void keep_line(std::int64_t /*step*/, const Metrics& /*metrics*/) {}
  virtual void keep_evaluated(const Policy& /*policy*/, double /*mean_return*/) {}

  std::int64_t total() const;

  /// Spent training, over the whole run.
  double seconds() const { return seconds_; }
  void continue_clock_from(double seconds) { seconds_ = last_line_.seconds = seconds; }

 private:
  struct Moment {
    std::int64_t step;
    double seconds;
  };

  bool follow_schedule(std::int64_t goal, const RunCallbacks& callbacks);
  bool log_line(bool evaluates, const RunCallbacks& callbacks);
  std::optional<Metrics> evaluate(const RunCallbacks& callbacks);
  void read_clock();

  Trainer trainer_;
  RunEvaluator evaluator_;
  RunRecord record_;
  double seconds_ = 0;
  std::chrono::steady_clock::time_point clock_read_at_;
  Moment last_line_;
};

}  // namespace alula
