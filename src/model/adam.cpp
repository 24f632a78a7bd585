#include "model/adam.h"

#include <cmath>
#include <limits>

namespace alula {

Adam::Adam(const Model& model, const AdamOptions& options, Resources& resources)
    : device_(resources.device),
      model_(model),
      options_(options),
      gradients_(resources.memory.charge(Arena::kNetworks).array<float>(model.size())),
      mean_(resources.memory.array<float>(model.size())),
      square_(resources.memory.array<float>(model.size())),
      numbers_(resources.memory.one<Numbers>()) {}

void Adam::initialize() { device_.write(&numbers_->beta_powers, {1, 1}); }

void Adam::step(std::span<float> parameters, const Fault* earlier) {
  device_.sum_of_squares(gradients_, &numbers_->square_norm);
  device_.once([numbers = numbers_, options = options_, earlier] {
    auto& [update, square_norm, beta_powers, step] = *numbers;
    const double norm = update.gradient_norm = std::sqrt(square_norm);
    if (!update.is_empty && (!std::isfinite(update.loss) || !std::isfinite(norm))) {
      update.fault.subject = options.subject;
      update.fault.number = std::isfinite(update.loss) ? "gradient" : "loss";
    }
    step.is_due = update.was_made = !update.is_empty && !update.fault && !*earlier;
    if (!step.is_due) return;

    beta_powers[0] *= options.beta1;
    beta_powers[1] *= options.beta2;
    const double root_correction = std::sqrt(1 - beta_powers[1]);
    const bool is_too_long = options.max_norm > 0 && norm > options.max_norm;
    step = {
        .is_due = true,
        .beta1 = static_cast<float>(options.beta1),
        .beta2 = static_cast<float>(options.beta2),
        .one_minus_beta1 = static_cast<float>(1 - options.beta1),
        .one_minus_beta2 = static_cast<float>(1 - options.beta2),
        .step_size =
            static_cast<float>(update.learning_rate * root_correction / (1 - beta_powers[0])),
        .epsilon = static_cast<float>(options.epsilon * root_correction),
        .gradient_scale = static_cast<float>(is_too_long ? options.max_norm / norm : 1),
        .gradient_limit = options.max_value > 0 ? static_cast<float>(options.max_value)
                                                : std::numeric_limits<float>::max(),
    };
  });
  if (options_.weight_decay != std::array<double, 3>{}) decay(parameters);
  device_.adam(&numbers_->step, gradients_, mean_, square_, parameters);
}

void Adam::decay(std::span<float> parameters) {
  model_.for_each_block([&](const Layer* /*layer*/, const Block& block) {
    if (block.role == Block::kVector || options_.weight_decay[block.role] == 0) return;
    const Matrix weight = block.in(parameters.data());
    device_.for_ranges(
        weight.rows,
        [weight, update = update(), decay = options_.weight_decay[block.role]](int begin, int end) {
          if (!update->was_made) return;
          const auto factor = static_cast<float>(1 - update->learning_rate * decay);
          for (float& value : weight.row_range(begin, end - begin).flat()) value *= factor;
        });
  });
}

void Adam::list_state(StateList& state) {
  model_.list_state(state, "mean.", mean_.data());
  model_.list_state(state, "square.", square_.data());
  state.add("beta_powers", numbers_->beta_powers);
  state.require_range(0, 1);
}

}  // namespace alula
