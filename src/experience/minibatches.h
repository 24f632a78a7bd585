#pragma once

#include <span>

#include "alula/random.h"
#include "experience/rollout.h"

namespace alula {

/// A network's input over many steps, so that a pass can be repeated.
struct RecordedInputs {
  RecordedInputs(int rows, int sequences, int input_size, int memory_size, Arena& arena);

  void list_state(StateList& state);

  Matrix input;  // already encoded
  std::span<std::uint8_t> starts;
  Matrix memory;  // before the first step of each chunk
};

/// Deals a rollout out into minibatches of nearly equal size, dropping nothing. The unit is a
/// chunk: `chunk_length` consecutive steps of one environment. Every minibatch has its share of the
/// chunks of the last `imitation_envs` environments.
class Minibatches {
 public:
  /// One row of the selected minibatch, whose rows are time-major.
  struct Sample {
    enum Kind { kNone, kRl, kImitation };  // padding and skipped steps are of no kind
    Kind kind;
    int index;  // in the rollout
  };

  Minibatches(const Rollout& rollout, int chunk_length, int batch_size, int imitation_envs,
              Resources& resources);

  int count() const { return count_; }
  int chunk_length() const { return chunk_length_; }
  int max_chunks() const { return max_chunks_; }
  int max_rows() const { return rows_of(max_chunks_, chunk_length_); }

  /// The kind that the rollout has, but too rarely for every minibatch; if any.
  Sample::Kind scarce_kind() const;

  void initialize(Random random);
  void shuffle();
  void select(int minibatch);

  // Of the selected minibatch.
  int chunks() const { return chunk_count_; }
  int rows() const { return chunk_count_ * chunk_length_; }
  const Sample* samples() const { return samples_.data(); }
  void gather(const RecordedInputs& recorded, int agents, const RecordedInputs& gathered) const;

  void list_state(StateList& state);

 private:
  void shuffle_wide();

  Device& device_;
  const Rollout& rollout_;
  int chunk_length_;
  int rl_envs_;
  int rl_chunks_;
  int imitation_chunks_;
  int count_;
  int max_chunks_;
  int chunk_count_ = 0;
  Random* random_;
  std::span<int> order_;  // the rollout index where each chunk starts; imitation chunks come last
  std::span<Sample> samples_;
};

}  // namespace alula
