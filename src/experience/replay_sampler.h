#pragma once

#include <cstdint>
#include <optional>

#include "alula/random.h"
#include "experience/replay_buffer.h"

namespace alula {

/// Slots drawn from replay. The first `trained_rows` are where losses are taken; the targets come
/// from the rows from `first_next_row` on.
///
/// Single transitions: `size` rows, and then their `size` successors.
/// Windows: (length + 1) × `size` rows, time-major. They are their own successors.
struct ReplayBatch {
  /// A `window_length` of 0 means single transitions.
  ReplayBatch(const Problem& problem, int batch_size, int window_length, Arena& memory);

  constexpr bool has_windows() const { return first_next_row == 0; }
  constexpr int rows() const { return trained_rows + size; }
  constexpr int next_rows() const { return rows() - first_next_row; }

  int size;
  int trained_rows;
  int first_next_row;

  // For all rows.
  Matrix actor_observation;
  Matrix critic_observation;       // no columns if it is the actor's
  Matrix previous_action;          // for windows
  std::span<std::uint8_t> starts;  // for windows

  // For trained rows: target = reward + discount · value[next_row].
  Matrix action;
  std::span<float> reward;
  std::span<float> discount;
  std::span<int> next_row;  // counted from first_next_row
  std::span<float>
      weight;  // in every mean; they sum to total_weight, and are 0 where there is no loss
};

struct SamplerOptions {
  double gamma = 0.99;
  int n_step = 1;
  bool ignore_termination = false;
  int burn_in = 0;
  bool windows_from_start = false;
  double full_window_probability = 1;
  double recent_steps = 0;
  float total_weight = 1;  // of a batch
};

/// Fills batches from a buffer that is not empty.
class ReplaySampler {
 public:
  ReplaySampler(const ReplayBuffer& buffer, const SamplerOptions& options, Resources& resources)
      : device_(&resources.device),
        buffer_(buffer),
        options_(options),
        random_(resources.memory.one<Random>()),
        row_weight_(resources.memory.one<float>()) {}

  void initialize(Random random) { device_->write(random_, random); }
  void set_n_step(int n_step) { options_.n_step = n_step; }

  /// From now on, the last `fraction` of each batch comes from there, all ages alike.
  void mix_in(const ReplayBuffer& demonstrations, double fraction) {
    demonstrations_ = demonstrations;
    demonstration_fraction_ = fraction;
  }

  void sample(const ReplayBatch& batch);
  void list_state(StateList& state) { random_->list_state(state); }

 private:
  using Position = ReplayBuffer::Position;

  template <class Sample>
  void draw_all(int size, const Sample& sample);
  void sample_windows(const ReplayBatch& batch);

  // These run on the device.
  template <class Sample>
  ALULA_ON_DEVICE void for_each_source(int size, int begin, int end, const Sample& sample) const;
  ALULA_ON_DEVICE void sample_transitions(const ReplayBatch& batch, int begin, int end) const;
  ALULA_ON_DEVICE bool is_passed_over(Position at) const;
  ALULA_ON_DEVICE void copy_in_hindsight(Position at, int which, int row,
                                         const ReplayBatch& batch) const;
  ALULA_ON_DEVICE void sample_window(int window, const ReplayBatch& batch) const;
  ALULA_ON_DEVICE Position draw_slot(int lane) const;
  ALULA_ON_DEVICE Position draw_step() const;
  ALULA_ON_DEVICE Position draw_window_start() const;
  ALULA_ON_DEVICE int copy_piece(Position& at, int max_steps, int first_row,
                                 const ReplayBatch& batch) const;
  ALULA_ON_DEVICE void copy_observations(Position at, int row, const ReplayBatch& batch) const;
  ALULA_ON_DEVICE int copy_step(Position& at, int max_steps, int row,
                                const ReplayBatch& batch) const;

  Device* device_;
  ReplayBuffer buffer_;
  SamplerOptions options_;
  Random* random_;
  float* row_weight_;
  std::optional<ReplayBuffer> demonstrations_;
  double demonstration_fraction_ = 0;
};

}  // namespace alula
