#pragma once

#include <span>

#include "alula/random.h"
#include "data/rollout.h"

namespace alula {

/// Deals a rollout out into minibatches of nearly equal size, dropping nothing. The unit is a
/// chunk: `chunk_length` consecutive steps of one environment. Every minibatch has its share of the
/// chunks of the last `imitation_envs` environments.
class Minibatches {
 public:
  /// One step of one environment, and where it lies in the current minibatch.
  struct Sample {
    int row;
    int index;  // in the rollout
  };

  /// Space for one network's input.
  struct Inputs {
    Inputs(const Minibatches& minibatches, const RecordedInputs& recorded);

    int agents;
    MatrixBuffer input;
    Buffer<std::uint8_t> starts;
    MatrixBuffer memory;
  };

  /// Throws ConfigError if a minibatch would lack one of the two kinds of chunk.
  Minibatches(const Rollout& rollout, int chunk_length, int batch_size, int imitation_envs);

  int count() const { return count_; }
  int chunk_length() const { return chunk_length_; }
  int max_chunks() const { return static_cast<int>(chunks_.size()); }

  void shuffle(Random& random);
  void select(int minibatch);

  // Of the selected minibatch, whose rows are time-major. Padding and skipped steps have rows but
  // are no samples.
  int chunks() const { return chunk_count_; }
  int rows() const { return chunk_count_ * chunk_length_; }
  std::span<const Sample> samples() const { return samples_.first(sample_count_); }
  std::span<const Sample> rl_samples() const { return samples().first(rl_count_); }
  std::span<const Sample> imitation_samples() const { return samples().subspan(rl_count_); }
  void gather(const RecordedInputs& recorded, Inputs& inputs) const;

  void list_state(StateList& state);

 private:
  void add_samples(int first_chunk, int end_chunk);

  const Rollout& rollout_;
  int chunk_length_;
  int rl_chunks_;
  Buffer<int> order_;  // the rollout index where each chunk starts; imitation chunks come last
  int count_;

  Buffer<int> chunks_;
  int chunk_count_ = 0;
  Buffer<Sample> samples_;
  int sample_count_ = 0;
  int rl_count_ = 0;
};

}  // namespace alula
