#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "alula/detail/bindings.h"
#include "alula/trainer.h"
#include "os/file.h"

namespace alula {

/// What a run folder adds to a checkpoint, so that the rest of the folder follows from that file.
struct RunRecord {
  std::int64_t logged_step = 0;     // of the last line of metrics
  std::int64_t evaluated_step = 0;  // 0 before the first evaluation
  double mean_return = 0;           // of the last evaluation
  double best_return = -std::numeric_limits<double>::infinity();
  std::string best_policy;       // the file's bytes, or none
  bool env_has_changed = false;  // since config.toml was written

  /// All but best_policy, whose size varies.
  void list_state(StateList& state);
};

/// Trainer::save, with a run's record if there is one.
void save_checkpoint(const Trainer& trainer, const Location& target, const RunRecord* record,
                     Durability durability);

std::string checkpoint_bytes(const Trainer& trainer);
detail::CheckpointSummary summary_of(ByteSource source);

struct Restored {
  Trainer trainer;
  std::optional<RunRecord> record;
  bool has_env_state;  // without it, the steps after the checkpoint cannot be repeated
  Config config;       // as stored: without the keys that are newer than the file
};

/// Trainer::load, from any bytes.
Restored load_checkpoint(ByteSource source, std::unique_ptr<Env> env, Teacher teacher);

}  // namespace alula
