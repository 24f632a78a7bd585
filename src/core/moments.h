#pragma once

#include <algorithm>

#include "alula/state.h"

namespace alula {

/// The mean and variance of a series. It sums offsets from the first value, so that a large mean
/// costs no precision.
class Moments {
 public:
  constexpr void add(double value) {
    if (count_ == 0) origin_ = value;
    const double offset = value - origin_;
    count_ += 1;
    sum_ += offset;
    square_sum_ += offset * offset;
  }

  constexpr Moments& operator+=(const Moments& other) {
    if (count_ == 0) return *this = other;
    const double shift = other.origin_ - origin_;
    square_sum_ += other.square_sum_ + shift * (2 * other.sum_ + shift * other.count_);
    sum_ += other.sum_ + shift * other.count_;
    count_ += other.count_;
    return *this;
  }

  constexpr double count() const { return count_; }
  constexpr double mean() const { return count_ > 0 ? origin_ + sum_ / count_ : 0; }

  /// Of the values themselves, not of a population that they were drawn from.
  constexpr double variance() const {
    return count_ > 0 ? std::max(0.0, (square_sum_ - sum_ * sum_ / count_) / count_) : 0;
  }

  void list_state(StateList& state) {
    state.add("count", count_);
    state.add("origin", origin_);
    state.add("sum", sum_);
    state.add("square_sum", square_sum_);
  }

 private:
  double count_ = 0;
  double origin_ = 0;
  double sum_ = 0;
  double square_sum_ = 0;
};

}  // namespace alula
