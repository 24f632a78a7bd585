#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>
#include <span>
#include <vector>

#include "alula/errors.h"
#include "deploy/c_parts.h"

namespace alula {
namespace {

/// Leaves room for rounding, and for adding and doubling sums.
constexpr double kLargestSum = 1e37;

/// A bound on the size of each element of a vector.
using Bounds = std::vector<double>;

/// Carries bounds through the network, and notes whether any sum could become too large.
class BoundPass final : Exporter {
 public:
  BoundPass(const PolicyData& data, float limit) : data_(data) {
    take_observation(limit);
    x_.resize(x_.size() + data.previous_action_size(), 1);
    data.export_layers(*this);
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

  void dense(const Layer& layer, const Block& weight, const Block& bias) override {
    x_ = sums(data_.values(layer, weight.name), data_.values(layer, bias.name), x_);
  }

  // No activation is larger in size than its input.
  void activate(Activation f, int size) override {
    if (f == Activation::kTanh || f == Activation::kFastTanh) x_.assign(size, 1);
  }

  void gru(const Layer& layer) override {
    sums(data_.values(layer, "weight_ih"), data_.values(layer, "bias_ih"), x_);
    x_.clear();
    for (const float start : data_.values(layer, "initial_state")) {
      x_.push_back(std::max(1.0F, std::abs(start)));
    }
    sums(data_.values(layer, "weight_hh"), data_.values(layer, "bias_hh"), x_);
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
