#pragma once

#include <array>
#include <span>

#include "model/model.h"
#include "ops/shards.h"

namespace alula {

/// A number that was not finite, in words: "the actor" and "loss". Null words mean no fault.
/// Kernels get them by value, since a text written in one would lie on the device.
struct Fault {
  const char* subject = nullptr;
  const char* number = nullptr;
  const char* advice = nullptr;  // unless the usual is wanted

  explicit constexpr operator bool() const { return subject != nullptr; }
};

struct AdamOptions {
  const char* subject = "";  // for faults
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;
  std::array<double, 3> weight_decay{};  // by Block::Role
  double max_norm = 0;                   // 0 for no limit
  double max_value = 0;
};

/// Adam with decoupled weight decay and clipping. It owns each shard's gradient, and adds them up.
class Adam {
 public:
  /// A loss's kernel sets the first three and perhaps the fault's advice, and `step` the rest.
  struct Update {
    double loss = 0;
    double learning_rate = 0;
    bool is_empty = false;  // the batch had nothing to learn from
    bool was_made = false;
    double gradient_norm = 0;  // before clipping
    Fault fault{};
  };

  /// What a loss adds up over a shard's rows. They travel with the gradient.
  using Sums = std::array<float, 8>;

  Adam(const Model& model, const AdamOptions& options, Resources& resources,
       const Shards* shards = nullptr);

  void initialize();
  std::span<float> gradients(int shard = 0) const { return {parts_.row(shard), mean_.size()}; }
  Sums* sums(int shard) const { return sums_in(parts_.row(shard)); }
  /// Over all shards, as of the last step.
  std::span<float> total_gradient() const { return {total_.data, mean_.size()}; }
  Update* update() const { return &numbers_->update; }

  /// Changes nothing if the update is empty or not finite, or after an `earlier` fault.
  void step(std::span<float> parameters, const Fault* earlier) {
    merge();
    apply(parameters, earlier);
  }

  /// With a kernel describe(sums, update), which sets the update from all shards' sums.
  template <class Describe>
  void step(std::span<float> parameters, const Fault* earlier, const Describe& describe) {
    describe_update(describe);
    apply(parameters, earlier);
  }

  /// The two halves of that.
  template <class Describe>
  void describe_update(const Describe& describe) {
    merge();
    device_.once(
        [describe, total = sums_in(total_.data), to = update()] { describe(*total, *to); });
  }
  void apply(std::span<float> parameters, const Fault* earlier);

  void list_state(StateList& state);

 private:
  struct Numbers {
    Update update;
    std::array<double, 2> beta_powers;
    AdamStep step;
  };

  Sums* sums_in(float* row) const { return reinterpret_cast<Sums*>(row + mean_.size()); }
  int slice_size() const { return parts_.cols / parts_.rows; }
  template <class Task>
  void for_each_slice(const Task& task) const;
  std::span<float> slice(std::span<float> all, int index) const;
  void merge();
  void add_slice(int index);
  void decay(std::span<float> parameters);

  Device& device_;
  Model model_;
  AdamOptions options_;
  const Shards* shards_;
  Matrix parts_;  // a row for each shard: its gradient, and then its sums
  Matrix total_;
  Board<float> square_norms_;  // of the total's slices
  std::span<float> mean_;
  std::span<float> square_;
  Numbers* numbers_;
};

}  // namespace alula
