#pragma once

#include <span>

#include "model/layer.h"

namespace alula {

struct Comparison;

/// Discrete actions. Each element has a run of columns, one for each of its choices: logits in the
/// actor's output, and one-hot in an action. The elements are independent.
struct Categorical {
  const int* ends = nullptr;  // on the device: the column after each element's run
  int elements = 0;

  void most_likely(Device& device, ConstMatrix logits, Matrix action) const;
  void probabilities(Device& device, ConstMatrix logits, Matrix probability) const;

  /// `noise` is standard normal, and `scratch` has its shape.
  void draw(Device& device, ConstMatrix logits, ConstMatrix noise, Matrix scratch,
            Matrix action) const;

  // As Distribution's.
  void compare(Device& device, ConstMatrix logits, const Comparison& comparison) const;
  void compare_backward(Device& device, const Comparison& comparison, const float* d_log_ratio,
                        const float* d_entropy, Matrix d_logits) const;

  bool operator==(const Categorical&) const = default;

  /// For kernels: visit(first column, count).
  template <class Visit>
  constexpr void for_each_element(const Visit& visit) const {
    for (int i = 0, first = 0; i < elements; first = ends[i++]) visit(first, ends[i] - first);
  }
};

}  // namespace alula
