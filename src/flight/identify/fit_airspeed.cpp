#include "flight/identify/fit_airspeed.h"

#include <algorithm>

#include "flight/identify/fit_blocks.h"

namespace alula::flight::fitting {
namespace {

constexpr double kForgetting = 0.3;  // rad/s
constexpr double kDragSeconds = 0.05;
constexpr double kLongestBridgedGap = 0.3;

Vector<double> vector_at(const Series& series, std::size_t sample) {
  const float* values = series.at(sample);
  return {values[0], values[1], values[2]};
}

/// A vector that is fixed in the world, once the body has turned by a small angle.
Vector<double> seen_after(const Vector<double>& angle, const Vector<double>& fixed) {
  const Vector<double> first_order = cross(angle, fixed);
  return fixed - first_order + 0.5 * cross(angle, first_order);
}

}  // namespace

void Airspeed::advance_to(double time) {
  const Series& gyro = log_->gyro;
  const Series& accelerometer = log_->accelerometer;
  for (std::size_t& i = gyro_sample_; i < gyro.size() && gyro.times[i] <= time; ++i) {
    while (accelerometer_sample_ + 1 < accelerometer.size() &&
           accelerometer.times[accelerometer_sample_ + 1] <= gyro.times[i]) {
      ++accelerometer_sample_;
    }
    const Vector<double> force = vector_at(accelerometer, accelerometer_sample_);
    const double dt = i == 0 ? 0 : gyro.times[i] - gyro.times[i - 1];
    // No multirotor flies at 100 m/s: a crash or a broken sensor has thrown it off.
    if (i == 0 || dt > kLongestBridgedGap || !(dot(velocity_, velocity_) < 1e4)) {
      velocity_ = drag_ = {};
      up_ = {0, 0, kGravity};
      continue;
    }
    const Vector<double> angle = dt / 2 * (vector_at(gyro, i - 1) + vector_at(gyro, i));
    up_ = seen_after(angle, up_) + dt * kForgetting * kForgetting * velocity_;
    velocity_ = seen_after(angle, velocity_) + dt * (force - up_ - 1.4 * kForgetting * velocity_);
    drag_ = drag_ + std::min(1.0, dt / kDragSeconds) * (force - drag_);
  }
}

}  // namespace alula::flight::fitting
