#pragma once

#include <cstdint>
#include <string_view>

#include "alula/state.h"

namespace alula {

/// A random stream (SplitMix64) whose integers and uniform numbers are equal on every platform.
class Random {
 public:
  /// Streams that differ in any argument are unrelated, even for neighbouring seeds.
  explicit constexpr Random(std::uint64_t seed = 0, std::string_view purpose = {},
                            std::uint64_t index = 0)
      : state_(mix(seed + kIncrement)) {
    for (const char letter : purpose) state_ = mix(state_ + static_cast<unsigned char>(letter));
    if (purpose.empty()) state_ = mix(state_);  // or seed and index would be interchangeable
    state_ = mix(state_ ^ mix(index + kIncrement));
  }

  constexpr std::uint64_t bits() { return mix(state_ += kIncrement); }

  /// An integer in [0, count).
  constexpr int below(int count) {
    return static_cast<int>(((bits() >> 32U) * static_cast<std::uint64_t>(count)) >> 32U);
  }

  /// A number between low and high.
  constexpr float uniform(float low = 0, float high = 1) {
    return low + (high - low) * (static_cast<float>(bits() >> 40U) * 0x1p-24F);
  }

  /// A draw from the standard normal distribution.
  float normal();

  void list_state(StateList& state) { state.add("stream", state_); }

 private:
  static constexpr std::uint64_t kIncrement = 0x9e3779b97f4a7c15U;

  static constexpr std::uint64_t mix(std::uint64_t x) {
    x = (x ^ (x >> 30U)) * 0xbf58476d1ce4e5b9U;
    x = (x ^ (x >> 27U)) * 0x94d049bb133111ebU;
    return x ^ (x >> 31U);
  }

  std::uint64_t state_;
};

}  // namespace alula
