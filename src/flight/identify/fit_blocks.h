#pragma once

#include <array>
#include <cmath>
#include <functional>
#include <vector>

#include "flight/logs/flight_log.h"

// Finds the parts of a log in which nothing but the rotors and the air acts on the vehicle.

namespace alula::flight::fitting {

constexpr double kGravity = 9.81;

/// The four things that the rotors drive.
enum Channel { kThrust, kRoll, kPitch, kYaw, kChannels };

template <class T>
using PerChannel = std::array<T, kChannels>;

/// Up to two seconds of flight without a dropout.
struct Block {
  const FlightLog* log;
  double start;
  double end;
  double command;             // the mean of all motors
  PerChannel<double> motion;  // standard deviations: acceleration along z, and the body rates
};

/// In the order of time. Each of the log's series must have at least two samples.
std::vector<Block> airborne_blocks(const FlightLog& log);

/// At most `count`, in their order: in turn for each channel, the one that moves it most.
std::vector<Block> liveliest(const std::vector<Block>& blocks, std::size_t count);

/// The median time between samples, of which there must be two.
double usual_period(const Series& series);

/// The first sample at or after `time`, or the series' size.
std::size_t first_from(const Series& series, double time);

/// The standard deviation of what `value` takes from each row.
double spread_of(const auto& rows, const auto& value) {
  const auto count = static_cast<double>(rows.size());
  double mean = 0;
  for (const auto& row : rows) mean += std::invoke(value, row) / count;
  double variance = 0;
  for (const auto& row : rows) variance += std::pow(std::invoke(value, row) - mean, 2) / count;
  return std::sqrt(variance);
}

/// Of at least one value.
double quantile_of(std::vector<double> values, double share);

}  // namespace alula::flight::fitting
