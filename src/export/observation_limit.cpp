#include "export/observation_limit.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>
#include <span>
#include <vector>

#include "alula/errors.h"

namespace alula {
namespace {

/// Leaves room for rounding, and for adding and doubling sums.
constexpr double kLargestSum = 1e37;

/// A bound on the size of each element of a vector.
using Bounds = std::vector<double>;

/// Carries bounds through the network, and notes whether any sum could become too large.
class BoundPass {
 public:
  BoundPass(const PolicyData& data, float limit) : data_(data) {
    take_observation(limit);
    if (data.previous_action) x_.resize(x_.size() + data.action_low.size(), 1);
    for (const DenseData& layer : data.encoder) take_hidden(layer);
    for (const GruData& layer : data.gru) take_gru(layer);
    for (const DenseData& layer : data.hidden) take_hidden(layer);
    sums(data.output.weight, data.output.bias, x_);
  }

  bool is_safe() const { return is_safe_; }

 private:
  void take_observation(float limit) {
    const bool is_clipped = !data_.observation_mean.empty();
    x_.assign(static_cast<std::size_t>(data_.observation_size()),
              is_clipped ? data_.observation_clip : limit);
    // The clip absorbs an infinite product, but an infinite difference times a scale of 0 is NaN.
    for (const float mean : data_.observation_mean)
      is_safe_ &= std::isfinite(limit + std::abs(mean));
  }

  void take_hidden(const DenseData& layer) {
    x_ = sums(layer.weight, layer.bias, x_);
    // No activation is larger in size than its input.
    if (data_.activation == Activation::kTanh || data_.activation == Activation::kFastTanh) {
      x_.assign(x_.size(), 1);
    }
  }

  void take_gru(const GruData& layer) {
    sums(layer.weight_ih, layer.bias_ih, x_);
    x_.clear();
    for (const float start : layer.initial_state) x_.push_back(std::max(1.0F, std::abs(start)));
    sums(layer.weight_hh, layer.bias_hh, x_);
  }

  Bounds sums(std::span<const float> weight, std::span<const float> bias, const Bounds& x) {
    Bounds y(bias.size());
    for (std::size_t row = 0; row < y.size(); ++row) {
      y[row] = std::abs(bias[row]);
      for (std::size_t i = 0; i < x.size(); ++i)
        y[row] += std::abs(weight[row * x.size() + i]) * x[i];
      is_safe_ &= y[row] <= kLargestSum;
    }
    return y;
  }

  const PolicyData& data_;
  Bounds x_;
  bool is_safe_ = true;
};

}  // namespace

float observation_limit(const PolicyData& data) {
  for (const float limit :
       {std::numeric_limits<float>::max(), 1e30F, 1e24F, 1e18F, 1e12F, kSmallestObservationLimit}) {
    if (BoundPass(data, limit).is_safe()) return limit;
  }
  throw ConfigError(
      "cannot export this policy to C: its weights are so large that single precision could "
      "overflow; check that its training did not diverge");
}

}  // namespace alula
