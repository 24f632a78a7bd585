#pragma once

#include <array>

#include "algorithms/batch.h"

namespace alula {

/// The two action-value critics of SAC and TD3, and their targets. The twins run side by side.
class TwinCritics {
 public:
  /// For batches like `example`, of up to `max_size` transitions or windows.
  TwinCritics(Learner& learner, const Batch& example, int max_size, Resources& resources);

  void initialize();

  /// Each twin's value of each row. A kernel indexes it for the smaller of the two.
  struct Values {
    std::array<const float*, 2> of_twin;
    float operator[](int row) const { return std::min(of_twin[0][row], of_twin[1][row]); }
  };

  /// The targets' values of the batch's next rows. They last until the next call on the critics.
  Values next_values(const Batch& batch, ConstMatrix next_action);

  /// One step of each critic towards the targets of its batch.
  void fit(const Batch& first, const Batch& second);

  enum class Use { kFirst, kSmaller };

  struct Result {
    Values q;
    ConstMatrix dq_da;  // zero in rows that have no weight
  };

  /// Q and ∂Q / ∂a at the actor's actions in the batch's trained rows.
  Result evaluate(const Batch& batch, ConstMatrix action, Use use);

  /// Moves the targets towards the critics.
  void track(double tau);

  /// The smaller of the two, for one row.
  const float* estimate(ConstMatrix input, ConstMatrix action);

  void list_state(StateList& state);

 private:
  struct alignas(kCacheLine) Twin {
    Twin(const Learner& learner, int max_size, int max_steps, Resources& resources);

    Network network;
    Network target;
    Adam optimizer;
    Matrix d_output;
    Workspace pass;  // the target's too: one pass is over before the next starts
    std::span<int> own_rows;
    int* own_row_count;
    float* mean_value;
    ConstMatrix result;
  };

  void fit(Twin& twin, const Batch& batch);

  Learner& learner_;
  Device& device_;
  std::array<Twin, 2> twins_;
  Matrix dq_da_;
};

}  // namespace alula
