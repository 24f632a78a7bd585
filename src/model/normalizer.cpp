#include "model/normalizer.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "core/matrix_state.h"

namespace alula {

Normalizer::Normalizer(int size, Resources& resources, int groups)
    : device_(resources.device), size_(size), groups_(groups) {
  Arena& memory = resources.memory.charge(Arena::kNetworks);
  const auto doubles = [&] { return memory.array<double>(size); };
  on_device_ = {memory.one<double>(),
                doubles(),
                doubles(),
                memory.array<double>(groups * Arrays::fresh_size(size)),
                memory.array<float>(size),
                memory.array<float>(size)};
}

void Normalizer::initialize(double epsilon) {
  epsilon_ = epsilon;
  device_.fill({on_device_.applied_scale.data(), 1, size_}, 1);
}

void Normalizer::observe(ConstMatrix rows, const std::uint8_t* counts, int group) {
  const Fresh fresh = on_device_.fresh(group);
  device_.sum<int>(
      rows.rows, [counts](int r, int& count) { count += counts[r] != 0 ? 1 : 0; },
      [=, new_count = fresh.count, origin = fresh.origin](int count) {
        if (count > 0 && *new_count == 0) {
          int first = 0;
          while (counts[first] == 0) ++first;
          std::copy_n(rows.row(first), rows.cols, origin.begin());
        }
        *new_count += count;
      });
  device_.add_moments(rows, counts, fresh.origin.data(), fresh.sum.data(), fresh.square_sum.data());
}

void Normalizer::refresh(const Shards* shards) {
  if (shards != nullptr) {
    shards->share(on_device_.of_groups.data(), Arrays::fresh_size(size_) * sizeof(double));
  }
  for (int group = 0; group < groups_; ++group) merge(on_device_.fresh(group));
}

// Chan's merge: var = (1 − s) var_old + s var_new + s (1 − s) δ², for the new rows' share s.
void Normalizer::merge(Fresh fresh) {
  device_.for_ranges(size_, [fresh, all = on_device_, epsilon = epsilon_](int begin, int end) {
    if (*fresh.count == 0) return;
    const double share = *fresh.count / (*all.count + *fresh.count);
    const double per_row = 1 / *fresh.count;
    for (int i = begin; i < end; ++i) {
      const double offset = std::exchange(fresh.sum[i], 0) * per_row;
      const double mean_square = std::exchange(fresh.square_sum[i], 0) * per_row;
      const double new_variance = std::max(0.0, mean_square - offset * offset);
      const double delta = fresh.origin[i] + offset - all.mean[i];
      all.mean[i] += share * delta;
      all.variance[i] += share * (new_variance - all.variance[i] + (1 - share) * delta * delta);
      all.applied_mean[i] = static_cast<float>(all.mean[i]);
      all.applied_scale[i] = static_cast<float>(1 / std::sqrt(all.variance[i] + epsilon));
    }
  });
  device_.once([count = on_device_.count, new_count = fresh.count] {
    *count += std::exchange(*new_count, 0);
  });
}

void Normalizer::assign(std::span<const float> mean, std::span<const float> scale, float limit,
                        double count) {
  constexpr double kLeastShare = 1e-12;  // of epsilon, which a sum of doubles still tells from 0
  limit_ = limit;
  device_.write(on_device_.count, count);
  device_.upload(mean.data(), mean.size_bytes(), on_device_.applied_mean.data());
  device_.upload(scale.data(), scale.size_bytes(), on_device_.applied_scale.data());
  // A scale from a smaller epsilon gives a variance below 0, so that it too changes only gradually.
  device_.for_each(size_, [all = on_device_, epsilon = epsilon_](int i) {
    const double precision = static_cast<double>(all.applied_scale[i]) * all.applied_scale[i];
    all.mean[i] = all.applied_mean[i];
    all.variance[i] =
        precision > 0 ? std::max(1 / precision - epsilon, kLeastShare * epsilon - epsilon) : 0;
  });
}

void Normalizer::list_state(StateList& state) {
  constexpr double kLargest = std::numeric_limits<double>::max();
  add_counter(state, "count", *on_device_.count, kLargest);
  state.add("mean", on_device_.mean);
  state.add("variance", on_device_.variance);
  list_group(state, 0);
  state.add("applied_mean", on_device_.applied_mean);
  state.add("applied_scale", on_device_.applied_scale);
  add_counter(state, "limit", limit_, kLargest);
}

void Normalizer::list_group(StateList& state, int group) {
  const Fresh fresh = on_device_.fresh(group);
  add_counter(state, "new_count", *fresh.count, std::numeric_limits<double>::max());
  state.add("new_origin", fresh.origin);
  state.add("new_sum", fresh.sum);
  state.add("new_square_sum", fresh.square_sum);
}

}  // namespace alula
