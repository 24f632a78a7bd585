#pragma once

#include <array>
#include <functional>

#include "alula/batch_env.h"
#include "tasks/rollout.h"

namespace alula {

using math::Traced;
using Point = std::array<float, 2>;

/// A task whose reward is a function of its two actions.
struct Formula {
  template <class T>
  struct State {
    T zero;
  };

  std::function<Traced(Traced, Traced)> function;

  static EnvSpec spec() {
    return {.observation_size = 1, .action_low = {-1, -1}, .action_high = {1, 1}};
  }
  static void reset(State<float>& /*state*/, Random& /*random*/) {}
  StepOf<Traced> step(State<Traced>& state, std::span<const Traced> action) const {
    // A reward that can have no slope at all would be refused.
    return {function(action[0], action[1]) + math::select(state.zero == 1, action[0], 0)};
  }
  static void observe(const State<Traced>& /*state*/, std::span<Traced> /*seen*/) {}
};

struct Outcome {
  float value;
  Point slopes;
};

/// What the compiled function and its derivative give at each point, within the bounds or not.
inline std::vector<Outcome> outcomes(const std::function<Traced(Traced, Traced)>& function,
                                     const std::vector<Point>& points) {
  Rollout rollout(make_env(Formula{function}, static_cast<int>(points.size())), 1);
  std::memcpy(rollout.actions[0].data(), points.data(), points.size() * sizeof(Point));
  rollout.play();
  const std::vector<float> slopes = rollout.gradient()[0];
  std::vector<Outcome> found;
  for (std::size_t i = 0; i < points.size(); ++i) {
    found.push_back({rollout.out.reward[i], {slopes[2 * i], slopes[2 * i + 1]}});
  }
  return found;
}

inline Outcome outcome(const std::function<Traced(Traced, Traced)>& function, float x,
                       float y = 0) {
  return outcomes(function, {{x, y}}).front();
}

inline std::vector<Point> random_points(int count, float low, float high) {
  Random random(7);
  std::vector<Point> points(count);
  for (Point& point : points) point = {random.uniform(low, high), random.uniform(low, high)};
  return points;
}

/// By central differences in double precision.
inline double slope_of(const std::function<double(double, double)>& function, Point at, int axis) {
  const double dx = axis == 0 ? 1e-7 : 0;
  const double dy = 1e-7 - dx;
  return (function(at[0] + dx, at[1] + dy) - function(at[0] - dx, at[1] - dy)) / 2e-7;
}

}  // namespace alula
