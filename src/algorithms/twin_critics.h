#pragma once

#include <array>

#include "algorithms/agent.h"
#include "algorithms/batch.h"

namespace alula {

/// The two action-value critics of SAC and TD3, and their targets. The twins run side by side.
class TwinCritics {
 public:
  /// For batches like `example`, of up to `max_size` transitions or windows.
  TwinCritics(Agent& agent, const Batch& example, int max_size);

  /// min(Q1′, Q2′) for each of the batch's next rows.
  std::span<const float> next_values(const Batch& batch, ConstMatrix next_action);

  /// One step of each critic towards the targets of its batch.
  void fit(const Batch& first, const Batch& second);

  enum class Judge { kFirst, kSmaller };

  struct Verdict {
    double mean_value;
    ConstMatrix dq_da;  // zero in rows that have no weight
  };

  /// Q and ∂Q / ∂a at the actor's actions in the batch's trained rows.
  Verdict judge(const Batch& batch, ConstMatrix action, Judge judge);

  /// Moves the targets towards the critics.
  void track(double tau);

  /// The smaller of the two, for one row.
  float value(ConstMatrix input, ConstMatrix action) const;

  void list_state(StateList& state);

 private:
  struct alignas(kCacheLine) Twin {
    Twin(const Agent& agent, int index, int max_size, int max_steps);

    void fit(const Batch& batch, double learning_rate);

    Network network;
    Network target;
    Adam optimizer;
    Workspace pass;  // the target's too: one pass is over before the next starts
    MatrixBuffer d_output;
    Buffer<int> judged_rows;
    ConstMatrix result;
    double loss = 0;
    double mean_value = 0;
    double gradient_norm = 0;
  };

  std::array<Twin, 2> twins_;
  Agent& agent_;
  Buffer<float> next_values_;
  MatrixBuffer dq_da_;
};

}  // namespace alula
