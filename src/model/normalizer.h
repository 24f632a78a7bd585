#pragma once

#include <span>

#include "alula/state.h"
#include "ops/shards.h"

namespace alula {

/// Running mean and variance per column. What it observes takes effect only at `refresh`, so that
/// PPO can hold it still for an iteration.
class Normalizer {
 public:
  static constexpr double kUsualEpsilon = 1e-8;

  /// Each of the `groups` observes on its own.
  Normalizer(int size, Resources& resources, int groups = 1);

  /// scale = 1 / √(variance + epsilon)
  void initialize(double epsilon = kUsualEpsilon);

  /// Takes the rows that `counts` marks.
  void observe(ConstMatrix rows, const std::uint8_t* counts, int group = 0);
  void refresh(const Shards* shards = nullptr);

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

  /// What a group has observed since the last refresh. The first one's is in list_state.
  struct OfGroup {
    Normalizer& normalizer;
    int group;
    void list_state(StateList& state) const { normalizer.list_group(state, group); }
  };

 private:
  /// Rows since the last refresh, as offsets from the first of them: a large mean cancels exactly.
  struct Fresh {
    double* count;
    std::span<double> origin;
    std::span<double> sum;
    std::span<double> square_sum;
  };

  struct Arrays {
    constexpr static std::size_t padded(std::size_t size) { return (size + 7) / 8 * 8; }
    static std::size_t fresh_size(std::size_t size) { return 3 * padded(size) + padded(1); }

    Fresh fresh(int group) const {
      const std::size_t size = mean.size();
      const std::span<double> own = of_groups.subspan(group * fresh_size(size));
      return {&own[3 * padded(size)], own.first(size), own.subspan(padded(size), size),
              own.subspan(2 * padded(size), size)};
    }

    double* count;
    std::span<double> mean;
    std::span<double> variance;
    std::span<double> of_groups;
    std::span<float> applied_mean;
    std::span<float> applied_scale;
  };

  void merge(Fresh fresh);
  void list_group(StateList& state, int group);

  Device& device_;
  int size_;
  int groups_;
  Arrays on_device_;
  float limit_ = 10;
  double epsilon_ = kUsualEpsilon;
};

}  // namespace alula
