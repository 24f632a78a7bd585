#include "flight/logs/log_builder.h"

#include <fmt/format.h>

#include <algorithm>
#include <bitset>

namespace alula::flight::log_reading {
namespace {

constexpr std::size_t kMostSamples = 1 << 20;
constexpr std::size_t kStretches = 64;

/// Where each stretch of time starts in a series, and where the last one ends.
using StretchEdges = std::array<std::size_t, kStretches + 1>;

/// The stretches are equal shares of the samples of `full`.
StretchEdges stretch_edges(const Series& series, const Series& full) {
  StretchEdges edges{};
  for (std::size_t k = 1; k < kStretches; ++k) {
    edges[k] = k * full.size() / kStretches;
    if (&series == &full) continue;
    edges[k] = std::ranges::lower_bound(series.times, full.times[edges[k]]) - series.times.begin();
  }
  edges.back() = series.size();
  return edges;
}

struct ColumnMoments {
  double mean = 0;
  double variance = 0;
};

ColumnMoments column_moments(const Series& series, int column, std::size_t first, std::size_t end) {
  double sum = 0;
  double squares = 0;
  for (std::size_t i = first; i < end; ++i) {
    const double value = series.at(i)[column];
    sum += value;
    squares += value * value;
  }
  const auto count = static_cast<double>(std::max<std::size_t>(end - first, 1));
  return {sum / count, squares / count - (sum / count) * (sum / count)};
}

/// For acceleration along z and each body rate, how much it varies in each stretch.
using Liveliness = std::array<std::array<double, kStretches>, 4>;

/// Each of the four has its pick in turn, so that no manoeuvre crowds out another.
std::bitset<kStretches> livelier_half(Liveliness liveliness) {
  std::bitset<kStretches> chosen;
  for (std::size_t turn = 0; turn < kStretches / 2; ++turn) {
    const auto& own = liveliness[turn % liveliness.size()];
    const auto best = static_cast<std::size_t>(std::ranges::max_element(own) - own.begin());
    chosen.set(best);
    for (auto& each : liveliness) each[best] = -1;
  }
  return chosen;
}

}  // namespace

void LogBuilder::add(Signal signal, double time, std::span<const double> values) {
  if (builders_[signal].size() == kMostSamples) drop_calmer_half(signal);
  builders_[signal].add(time, values);
}

void LogBuilder::drop_calmer_half(Signal full) {
  const std::array all = {&builders_[kMotors].ordered(), &builders_[kGyro].ordered(),
                          &builders_[kAccelerometer].ordered()};
  std::array<StretchEdges, kSignals> edges{};
  for (int s = 0; s < kSignals; ++s) edges[s] = stretch_edges(*all[s], *all[full]);

  Liveliness liveliness{};
  for (std::size_t k = 0; k < kStretches; ++k) {
    const auto moments = [&](Signal signal, int column) {
      return column_moments(*all[signal], column, edges[signal][k], edges[signal][k + 1]);
    };
    // Motion counts for nothing while the motors stand.
    const double command = moments(kMotors, 0).mean;
    liveliness[3][k] = command * moments(kAccelerometer, 2).variance;
    for (int axis = 0; axis < 3; ++axis) {
      liveliness[axis][k] = command * moments(kGyro, axis).variance;
    }
  }

  const std::bitset<kStretches> chosen = livelier_half(liveliness);
  for (int s = 0; s < kSignals; ++s) {
    std::size_t stretch = 0;
    dropped_ += keep_samples(*all[s], [&](std::size_t i) {
      while (i >= edges[s][stretch + 1]) ++stretch;
      return chosen[stretch];
    });
  }
}

void LogBuilder::finish(FlightLog& log) {
  log.motors = builders_[kMotors].finish(log.notes);
  log.gyro = builders_[kGyro].finish(log.notes);
  log.accelerometer = builders_[kAccelerometer].finish(log.notes);
  if (dropped_ == 0) return;
  const std::size_t kept = log.motors.size() + log.gyro.size() + log.accelerometer.size();
  log.notes.push_back(
      fmt::format("The log is long, so only the liveliest {}% of it was kept, to save memory.",
                  100 * kept / (kept + dropped_)));
}

}  // namespace alula::flight::log_reading
