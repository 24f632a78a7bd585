#include "model/adam.h"

#include <cmath>
#include <limits>

namespace alula {

namespace {

/// A row has a slice of whole cache lines for each shard.
Matrix rows_for(const Model& model, int shards, Arena& memory) {
  constexpr double kLine = double{kCacheLine} / sizeof(float);
  const double floats = static_cast<double>(model.size()) + std::tuple_size_v<Adam::Sums>;
  return memory.charge(shards > 1 ? Arena::kBatches : Arena::kNetworks)
      .matrix(shards, rows_of(std::ceil(floats / (shards * kLine)), shards * kLine));
}

}  // namespace

Adam::Adam(const Model& model, const AdamOptions& options, Resources& resources,
           const Shards* shards)
    : device_(resources.device),
      model_(model),
      options_(options),
      shards_(shards),
      parts_(rows_for(model, shards != nullptr ? shards->count : 1, resources.memory)),
      total_(parts_.rows == 1 ? parts_ : resources.memory.matrix(1, parts_.cols)),
      square_norms_(parts_.rows, resources.memory),
      mean_(resources.memory.charge(Arena::kNetworks).array<float>(model.size())),
      square_(resources.memory.array<float>(model.size())),
      numbers_(resources.memory.one<Numbers>()) {}

void Adam::initialize() { device_.write(&numbers_->beta_powers, {1, 1}); }

template <class Task>
void Adam::for_each_slice(const Task& task) const {
  parts_.rows == 1 ? task(0) : device_.side_by_side(parts_.rows, task);
}

/// Of the parameters, or of an array in their layout.
std::span<float> Adam::slice(std::span<float> all, int index) const {
  const auto bound = [&](std::size_t i) { return std::min(i * slice_size(), mean_.size()); };
  return all.subspan(bound(index), bound(index + 1) - bound(index));
}

void Adam::merge() {
  Peers* peers = shards_ != nullptr ? shards_->peers : nullptr;
  // A second message costs more than it saves of a small gradient.
  constexpr std::size_t kFewFloats = 1 << 15;
  const bool trades = peers != nullptr && parts_.size() > kFewFloats;
  if (peers != nullptr && !trades) peers->share(parts_.data, parts_.cols * sizeof(float));
  if (trades) {
    peers->trade(parts_);
    shards_->each([&](int index) { add_slice(index); });
    peers->share(total_.data, slice_size() * sizeof(float));
  }
  for_each_slice([&](int index) {
    if (!trades && parts_.rows > 1) add_slice(index);
    device_.sum_of_squares(slice(total_.flat(), index), square_norms_[index]);
  });
}

void Adam::add_slice(int index) {
  const int first = index * slice_size();
  device_.for_ranges(slice_size(), [parts = parts_.col_range(first, slice_size()),
                                    total = total_.data + first](int begin, int end) {
    for (int shard = 1; shard < parts.rows; ++shard) {
      const float* earlier = shard == 1 ? parts.row(0) : total;
      const float* own = parts.row(shard);
      for (int i = begin; i < end; ++i) total[i] = earlier[i] + own[i];
    }
  });
}

void Adam::apply(std::span<float> parameters, const Fault* earlier) {
  device_.once([numbers = numbers_, options = options_, squares = square_norms_, earlier,
                loss = +"loss", gradient = +"gradient"] {
    auto& [update, beta_powers, step] = *numbers;
    const double norm = update.gradient_norm = std::sqrt(squares.total());
    if (!update.is_empty && (!std::isfinite(update.loss) || !std::isfinite(norm))) {
      update.fault.subject = options.subject;
      update.fault.number = std::isfinite(update.loss) ? gradient : loss;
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
  for_each_slice([&](int index) {
    device_.adam(&numbers_->step, slice(total_.flat(), index), slice(mean_, index),
                 slice(square_, index), slice(parameters, index));
  });
}

void Adam::decay(std::span<float> parameters) {
  model_.for_each_block([&](const Layer* /*layer*/, const Block& block) {
    if (block.role == Block::kVector || options_.weight_decay[block.role] == 0) return;
    const Matrix weight = block.in(parameters.data());
    device_.for_ranges(
        static_cast<int>(weight.size()),
        [weight, update = update(), decay = options_.weight_decay[block.role]](int begin, int end) {
          if (!update->was_made) return;
          const auto factor = static_cast<float>(1 - update->learning_rate * decay);
          for (int i = begin; i < end; ++i) weight.data[i] *= factor;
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
