#pragma once

#include <array>

#include "algorithms/atoms.h"
#include "algorithms/batch.h"

namespace alula {

/// The two action-value critics of SAC and TD3, and their targets. The twins run side by side.
class TwinCritics {
 public:
  TwinCritics(Learner& learner, Resources& resources);

  void initialize();

  /// Each twin's value of each row. A kernel indexes it for the smaller of the two.
  struct Values {
    std::array<const float*, 2> of_twin;
    constexpr float operator[](int row) const { return std::min(of_twin[0][row], of_twin[1][row]); }
    constexpr int smaller(int row) const {
      return static_cast<int>(of_twin[1][row] < of_twin[0][row]);
    }
  };

  /// Sets each row's target to backup(row, next row, min Q′ of that). `backup` is a kernel, and
  /// must rise with the value at the rate of the row's discount.
  template <class Backup>
  void set_targets(const Batch& batch, ConstMatrix next_action, const Backup& backup) {
    const Values q = next_values(batch, next_action);
    const std::array<Pass, 2>& passes = shards_[batch.shard].passes;
    device_.for_each(batch.trained_rows,
                     [=, target = batch.target, next_row = batch.next_row, has_atoms = has_atoms(),
                      lowest = atoms_.lowest()](int r) {
                       target[r] = backup(r, next_row[r], has_atoms ? lowest : q[next_row[r]]);
                     });
    if (!has_atoms()) return;
    const InStage critics(learner_.stage_listener, Stage::kCritics);
    atoms_.project(batch, batch.target.data(), {&passes[0].reading, &passes[1].reading},
                   batch.target_mass);
  }

  /// A shard's part of each critic's gradient towards the targets of its batch.
  void find_gradients(const Batch& first, const Batch& second);

  /// One step of each critic, once every shard has found its part.
  void improve();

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
    Twin(const Learner& learner, Resources& resources);

    Network network;
    Network target;
    Adam optimizer;
    float* mean_value;
  };

  /// Of one twin over one shard's rows. The target's too: one is over before the next starts.
  struct alignas(kCacheLine) Pass {
    Pass(const Learner& learner, int max_size, Resources& resources);

    Matrix d_output;
    Workspace workspace;
    RowList own_rows;
    Atoms::Reading reading;
    std::span<float> row_loss;
    const float* value = nullptr;  // of each row of the last pass
    ConstMatrix dq_da;
  };

  struct Shard {
    Shard(int index, const Learner& learner, Resources& resources);

    int max_size;
    std::array<Pass, 2> passes;
    Matrix dq_da;
  };

  bool has_atoms() const { return atoms_.count() > 0; }
  void value_by(const Network& network, Pass& pass, const Sequences& input, ConstMatrix action);
  Values next_values(const Batch& batch, ConstMatrix next_action);
  void find_action_gradient(int twin, const Batch& batch, Values values);
  void find_gradient(Twin& twin, Pass& pass, const Batch& batch);

  Learner& learner_;
  Device& device_;
  std::array<Twin, 2> twins_;
  std::span<Shard> shards_;
  Atoms atoms_;
};

}  // namespace alula
