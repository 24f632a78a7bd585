#include "nn/normalizer.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "kernels/normalize.h"

namespace alula {
namespace {

constexpr double kVarianceFloor = 1e-8;

}  // namespace

Normalizer::Normalizer(int size)
    : mean_(size),
      variance_(size),
      new_origin_(size),
      new_sum_(size),
      new_square_sum_(size),
      applied_mean_(size),
      applied_scale_(size, 1) {}

void Normalizer::observe(ConstMatrix rows) {
  if (rows.empty()) return;
  if (new_count_ == 0) std::copy_n(rows.data, rows.cols, new_origin_.begin());
  kernels::add_moments(rows, new_origin_.data(), new_sum_.data(), new_square_sum_.data());
  new_count_ += rows.rows;
}

// Chan's merge: var = (1 − s) var_old + s var_new + s (1 − s) δ², for the new rows' share s.
void Normalizer::refresh() {
  if (new_count_ == 0) return;
  count_ += new_count_;
  const double share = new_count_ / count_;
  const double per_row = 1 / std::exchange(new_count_, 0);
  for (std::size_t i = 0; i < mean_.size(); ++i) {
    const double offset = std::exchange(new_sum_[i], 0) * per_row;
    const double mean_square = std::exchange(new_square_sum_[i], 0) * per_row;
    const double new_variance = std::max(0.0, mean_square - offset * offset);
    const double delta = new_origin_[i] + offset - mean_[i];
    mean_[i] += share * delta;
    variance_[i] += share * (new_variance - variance_[i] + (1 - share) * delta * delta);
    applied_mean_[i] = static_cast<float>(mean_[i]);
    applied_scale_[i] = static_cast<float>(1 / std::sqrt(variance_[i] + kVarianceFloor));
  }
}

void Normalizer::apply(ConstMatrix x, Matrix y) const {
  kernels::standardize(x, applied_mean_.data(), applied_scale_.data(), limit_, y);
}

void Normalizer::assign(std::span<const float> mean, std::span<const float> scale, float limit,
                        double count) {
  count_ = count;
  limit_ = limit;
  for (std::size_t i = 0; i < mean_.size(); ++i) {
    mean_[i] = applied_mean_[i] = mean[i];
    applied_scale_[i] = scale[i];
    const double precision = static_cast<double>(scale[i]) * scale[i];
    variance_[i] = precision > 0 ? std::max(0.0, 1 / precision - kVarianceFloor) : 0;
  }
}

void Normalizer::list_state(StateList& state) {
  constexpr double kLargest = std::numeric_limits<double>::max();
  state.add("count", count_);
  state.require_range(0, kLargest);
  state.add("mean", mean_);
  state.add("variance", variance_);
  state.add("new_count", new_count_);
  state.require_range(0, kLargest);
  state.add("new_origin", new_origin_);
  state.add("new_sum", new_sum_);
  state.add("new_square_sum", new_square_sum_);
  state.add("applied_mean", applied_mean_);
  state.add("applied_scale", applied_scale_);
  state.add("limit", limit_);
  state.require_range(0, kLargest);
}

}  // namespace alula
