#pragma once

#include <array>
#include <cmath>
#include <map>
#include <string>

#include "alula/state.h"
#include "core/buffer.h"

namespace alula {

enum class Stat {
  kEpisodeReturn,
  kEpisodeLength,
  kTerminatedShare,
  kActorLoss,
  kActorGradNorm,
  kActorLearningRate,
  kCriticLoss,
  kCriticGradNorm,
  kCriticLearningRate,
  kMeanValue,
  kEntropy,
  kActionStd,
  kAlpha,
  kAlphaLoss,
  kKl,
  kClipFraction,
  kExplainedVariance,
  kImitationError,
  kImitationNorm,
  kImitationRlNorm,
  kImitationWeight,
  kImitationRatio,
  kImitationCapped,
  kImitationFellBack,
  kCount,
};

/// A mean that starts anew each time it is taken. Threads may each add to one of their own.
class alignas(kCacheLine) Meter {
 public:
  /// NaN stands for no value.
  void add(double value) {
    if (std::isnan(value)) return;
    sum_and_count_[0] += value;
    sum_and_count_[1] += 1;
  }

  /// NaN if nothing was added.
  double take() {
    const auto [sum, count] = std::exchange(sum_and_count_, {});
    return count > 0 ? sum / count : std::nan("");
  }

  std::span<double> state() { return sum_and_count_; }

 private:
  std::array<double, 2> sum_and_count_{};
};

/// The figures that training logs.
class Stats {
 public:
  void add(Stat stat, double value) { meters_[static_cast<std::size_t>(stat)].add(value); }

  /// The means since the last call, by name.
  std::map<std::string, double> take();

  void list_state(StateList& state);

 private:
  std::array<Meter, static_cast<std::size_t>(Stat::kCount)> meters_;
};

}  // namespace alula
