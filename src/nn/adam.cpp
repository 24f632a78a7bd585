#include "nn/adam.h"

#include <cmath>
#include <limits>

#include "alula/errors.h"
#include "kernels/optimize.h"

namespace alula {

Adam::Adam(Layout layout, AdamOptions options)
    : layout_(std::move(layout)),
      options_(std::move(options)),
      gradients_(layout_.size()),
      mean_(layout_.size()),
      square_(layout_.size()) {}

double Adam::step(std::span<float> parameters, double learning_rate, double loss) {
  const double norm = std::sqrt(kernels::sum_of_squares(gradients_));
  if (!std::isfinite(loss) || !std::isfinite(norm)) {
    throw TrainingError(options_.subject + (std::isfinite(loss) ? "'s gradient" : "'s loss") +
                        " is not finite; try a lower learning_rate or reward_scale, or "
                        "normalize_observations");
  }
  decay(parameters, learning_rate);

  beta_powers_[0] *= options_.beta1;
  beta_powers_[1] *= options_.beta2;
  const double root_correction = std::sqrt(1 - beta_powers_[1]);
  const bool is_too_long = options_.max_norm > 0 && norm > options_.max_norm;
  const kernels::AdamStep constants{
      .beta1 = static_cast<float>(options_.beta1),
      .beta2 = static_cast<float>(options_.beta2),
      .one_minus_beta1 = static_cast<float>(1 - options_.beta1),
      .one_minus_beta2 = static_cast<float>(1 - options_.beta2),
      .step_size = static_cast<float>(learning_rate * root_correction / (1 - beta_powers_[0])),
      .epsilon = static_cast<float>(options_.epsilon * root_correction),
      .gradient_scale = static_cast<float>(is_too_long ? options_.max_norm / norm : 1),
      .gradient_limit = options_.max_value > 0 ? static_cast<float>(options_.max_value)
                                               : std::numeric_limits<float>::max(),
  };
  kernels::adam(constants, gradients_, mean_, square_, parameters);
  return norm;
}

void Adam::decay(std::span<float> parameters, double learning_rate) const {
  for (const Layout::Entry& entry : layout_.entries()) {
    if (entry.role == Layout::Role::kVector) continue;
    const double rate = learning_rate * options_.weight_decay.at(static_cast<int>(entry.role));
    if (rate == 0) continue;
    kernels::scale(static_cast<float>(1 - rate), entry.block.in(parameters.data()).flat());
  }
}

void Adam::list_state(StateList& state) {
  layout_.list_state(state, "mean.", mean_.data());
  layout_.list_state(state, "square.", square_.data());
  state.add("beta_powers", beta_powers_);
  state.require_range(0, 1);
}

}  // namespace alula
