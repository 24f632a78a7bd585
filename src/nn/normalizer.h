#pragma once

#include <span>
#include <vector>

#include "alula/state.h"
#include "core/matrix.h"

namespace alula {

/// Running mean and variance per column. What it observes takes effect only at `refresh`, so that
/// PPO can hold it still for an iteration.
class Normalizer {
 public:
  explicit Normalizer(int size);

  void observe(ConstMatrix rows);
  void refresh();

  /// y = clamp((x − mean) · scale, ±limit)
  void apply(ConstMatrix x, Matrix y) const;

  const std::vector<float>& mean() const { return applied_mean_; }
  const std::vector<float>& scale() const { return applied_scale_; }
  float limit() const { return limit_; }
  double count() const { return count_; }

  /// Continues from statistics that rest on `count` rows.
  void assign(std::span<const float> mean, std::span<const float> scale, float limit, double count);

  void list_state(StateList& state);

 private:
  double count_ = 0;
  std::vector<double> mean_;
  std::vector<double> variance_;

  // Rows since the last refresh, as offsets from the first of them: a large mean cancels exactly.
  double new_count_ = 0;
  std::vector<double> new_origin_;
  std::vector<double> new_sum_;
  std::vector<double> new_square_sum_;

  std::vector<float> applied_mean_;
  std::vector<float> applied_scale_;
  float limit_ = 10;
};

}  // namespace alula
