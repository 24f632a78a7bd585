#pragma once

#include <cmath>
#include <numbers>

#include "alula/random.h"
#include "flight/vectors.h"
#include "tasks/task.h"

// What the starts of episodes are drawn with.

namespace alula::flight {

inline constexpr float kPi = std::numbers::pi_v<float>;

inline float draw(Random& random, Bounds bounds) {
  return random.uniform(static_cast<float>(bounds.low), static_cast<float>(bounds.high));
}

inline float draw_whole(Random& random, Bounds bounds) {
  return static_cast<float>(bounds.low + random.below(int(bounds.high - bounds.low) + 1));
}

/// A uniform height and longitude give a uniform point on the sphere.
inline Vector<float> draw_direction(Random& random) {
  const float height = random.uniform(-1, 1);
  const float longitude = random.uniform(0, 2 * kPi);
  const float across = std::sqrt(1 - height * height);
  return {across * std::cos(longitude), across * std::sin(longitude), height};
}

/// For a `lot` that is uniform in [0, 1): 1, but in that share of the cases a uniform fraction.
inline float shrinkage(float lot, float share) { return lot < share ? lot / share : 1; }

/// The share of their ranges that starts take.
inline float reach_at(float difficulty) { return std::lerp(0.3F, 1.0F, difficulty); }

inline Quaternion<float> turn(float angle, const Vector<float>& axis) {
  return {std::cos(angle / 2), std::sin(angle / 2) * axis};
}

}  // namespace alula::flight
