#pragma once

#include <cstdint>

#include "alula/random.h"
#include "core/buffer.h"
#include "data/replay_buffer.h"

namespace alula {

/// Slots drawn from replay. The first `trained_rows` are where losses are taken; the targets come
/// from the rows from `first_next_row` on.
///
/// Single transitions: `size` rows, and then their `size` successors.
/// Windows: (length + 1) × `size` rows, time-major. They are their own successors.
struct ReplayBatch {
  /// A `window_length` of 0 means single transitions.
  ReplayBatch(const Problem& problem, int batch_size, int window_length);

  bool has_windows() const { return first_next_row == 0; }
  int rows() const { return trained_rows + size; }
  int next_rows() const { return rows() - first_next_row; }

  int size;
  int trained_rows;
  int first_next_row;

  // For all rows.
  MatrixBuffer actor_observation;
  MatrixBuffer critic_observation;  // no columns if it is the actor's
  MatrixBuffer previous_action;     // for windows
  Buffer<std::uint8_t> starts;      // for windows

  // For trained rows: target = reward + discount · value[next_row].
  MatrixBuffer action;
  Buffer<float> reward;
  Buffer<float> discount;
  Buffer<int> next_row;  // counted from first_next_row
  Buffer<float> weight;  // in every mean; they sum to 1, and are 0 where there is no loss
};

struct SamplerOptions {
  double gamma = 0.99;
  int n_step = 1;
  bool ignore_termination = false;
  int burn_in = 0;
  bool windows_from_start = false;
  double full_window_probability = 1;
};

/// Fills batches from a buffer that is not empty.
class ReplaySampler {
 public:
  ReplaySampler(const ReplayBuffer& buffer, const SamplerOptions& options, Random random)
      : buffer_(buffer), options_(options), random_(random) {}

  void sample(ReplayBatch& batch);

  void list_state(StateList& state) { random_.list_state(state); }

 private:
  using Position = ReplayBuffer::Position;

  Position draw_step();
  Position draw_window_start();
  void sample_transitions(ReplayBatch& batch);
  void sample_window(int window, ReplayBatch& batch);
  int copy_piece(Position& at, int max_steps, int first_row, ReplayBatch& batch) const;
  void copy_observations(Position at, int row, ReplayBatch& batch) const;
  int copy_step(Position& at, int max_steps, int row, ReplayBatch& batch) const;

  const ReplayBuffer& buffer_;
  SamplerOptions options_;
  Random random_;
};

}  // namespace alula
