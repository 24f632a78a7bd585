#pragma once

#include <array>
#include <span>

#include "model/model.h"

namespace alula {

/// A number that was not finite, in words: "the actor" and "loss". Null words mean no fault.
struct Fault {
  const char* subject = nullptr;
  const char* number = nullptr;
  const char* advice = "try a lower learning_rate or reward_scale, or normalize_observations";

  explicit operator bool() const { return subject != nullptr; }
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

/// Adam with decoupled weight decay and clipping. It owns the gradient buffer.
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

  Adam(const Model& model, const AdamOptions& options, Resources& resources);

  void initialize();
  std::span<float> gradients() const { return gradients_; }
  Update* update() const { return &numbers_->update; }

  /// Changes nothing if the update is empty or not finite, or after an `earlier` fault.
  void step(std::span<float> parameters, const Fault* earlier);

  void list_state(StateList& state);

 private:
  struct Numbers {
    Update update;
    float square_norm;
    std::array<double, 2> beta_powers;
    AdamStep step;
  };

  void decay(std::span<float> parameters);

  Device& device_;
  Model model_;
  AdamOptions options_;
  std::span<float> gradients_;
  std::span<float> mean_;
  std::span<float> square_;
  Numbers* numbers_;
};

}  // namespace alula
