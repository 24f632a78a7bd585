#pragma once

#include <span>

#include "alula/state.h"
#include "ops/device.h"

namespace alula {

/// Running mean and variance per column. What it observes takes effect only at `refresh`, so that
/// PPO can hold it still for an iteration.
class Normalizer {
 public:
  static constexpr double kUsualEpsilon = 1e-8;

  Normalizer(int size, Resources& resources);

  /// scale = 1 / √(variance + epsilon)
  void initialize(double epsilon = kUsualEpsilon);

  /// Takes the rows that `counts` marks.
  void observe(ConstMatrix rows, const std::uint8_t* counts);
  void refresh();

  /// y = clamp((x − mean) · scale, ±limit)
  void apply(ConstMatrix x, Matrix y) const {
    device_.standardize(x, mean().data(), scale().data(), limit_, y);
  }

  /// dx = dy · scale, where y is within the limit. It leaves further columns alone.
  void backward(ConstMatrix y, Matrix gradient) const {
    device_.standardize_backward(y.col_range(0, size_), scale().data(), limit_,
                                 gradient.col_range(0, size_));
  }

  std::span<const float> mean() const { return on_device_.applied_mean; }
  std::span<const float> scale() const { return on_device_.applied_scale; }
  float limit() const { return limit_; }
  double count() const { return device_.read(on_device_.count); }

  /// Continues from the host's statistics, which rest on `count` rows.
  void assign(std::span<const float> mean, std::span<const float> scale, float limit, double count);

  void list_state(StateList& state);

 private:
  struct Arrays {
    double* count;
    std::span<double> mean;
    std::span<double> variance;

    // Rows since the last refresh, as offsets from the first of them: a large mean cancels exactly.
    double* new_count;
    std::span<double> new_origin;
    std::span<double> new_sum;
    std::span<double> new_square_sum;

    std::span<float> applied_mean;
    std::span<float> applied_scale;
  };

  Device& device_;
  int size_;
  Arrays on_device_;
  float limit_ = 10;
  double epsilon_ = kUsualEpsilon;
};

}  // namespace alula
