#include <algorithm>

#include "flight/quadrotor/quadrotor.h"

namespace alula {
namespace {

/// The middle and ends of the range, and 1.5 and 2 times as far out. A range that is too narrow to
/// set the scale gets `least_reach` instead.
std::vector<double> around(Bounds trained, double least_reach) {
  const double middle = (trained.low + trained.high) / 2;
  const double stride = std::max(trained.high - middle, least_reach) / 2;
  std::vector<double> values{trained.low, middle, trained.high};
  for (const double beyond : {stride, 2 * stride}) {
    if (trained.low - beyond >= kScaleBounds.low) values.push_back(trained.low - beyond);
    values.push_back(std::min(trained.high + beyond, kScaleBounds.high));
  }
  return values;
}

std::vector<double> delays(Bounds trained) {
  std::vector<double> values{0, trained.low};
  for (const double beyond : {0, 1, 2, 4}) {
    values.push_back(std::min<double>(trained.high + beyond, kMaxDelaySteps));
  }
  return values;
}

std::vector<double> winds(Bounds trained) {
  std::vector<double> values{0};
  for (const double beyond : {0.0, 0.5, 1.0, 3.0}) {
    values.push_back(std::min(trained.high + beyond * std::max(trained.high, 0.05), kMaxWind));
  }
  return values;
}

}  // namespace

std::vector<Stress> quadrotor_stresses(const QuadrotorParameters& trained) {
  return {{"mass", "mass_scale", trained.mass_scale, around(trained.mass_scale, 0.1)},
          {"thrust", "thrust_scale", trained.thrust_scale, around(trained.thrust_scale, 0.1)},
          {"lag", "lag_scale", trained.lag_scale, around(trained.lag_scale, 0.5)},
          {"delay", "delay_steps", trained.delay_steps, delays(trained.delay_steps)},
          {"wind", "wind", trained.wind, winds(trained.wind)}};
}

}  // namespace alula
