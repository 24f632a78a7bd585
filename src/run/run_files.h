#pragma once

#include "formats/metrics_log.h"
#include "os/open_folder.h"
#include "run/checkpoint.h"

namespace alula {

/// Keeps a run's folder in step with its trainer and record, which must outlive this.
class RunFiles {
 public:
  /// Makes a folder with a first checkpoint; if `wanted` is empty, under a name of its own.
  static OpenFolder create(const Trainer& trainer, const std::string& wanted);

  /// Sets aside whatever cutting the folder back to its checkpoint would take away.
  static void keep_later_results(const OpenFolder& folder, const Trainer& trainer,
                                 const RunRecord& record);

  /// The trainer and record are as in the folder's checkpoint, and `stated` as in its config.toml.
  RunFiles(OpenFolder folder, const Trainer& trainer, RunRecord& record, Config stated);

  const std::string& path() const { return folder_.path(); }
  MetricsLog& log() { return log_; }
  std::int64_t saved_step() const { return saved_step_; }

  /// After resuming: writes again what follows from the checkpoint.
  void repair();

  /// Before training: stores the changes that no callback would make again after a kill.
  void keep_changes(double seconds);

  void keep_evaluated(const Policy& policy, double mean_return);

  /// `seconds` have been spent training.
  void save(double seconds);

 private:
  void state_total();
  void state_changes();

  OpenFolder folder_;
  const Trainer& trainer_;
  RunRecord& record_;
  Config stated_;
  Parameters saved_env_;
  std::int64_t saved_step_;
  std::size_t stated_changes_ = 0;
  MetricsLog log_;
};

}  // namespace alula
