#include "flight/identify/fit_noise.h"

#include <cmath>

namespace alula::flight::fitting {

std::optional<Estimate> sensor_noise(const std::vector<Block>& blocks, Series FlightLog::*sensor) {
  // A sensor's own low pass makes closer samples alike, which would hide their noise.
  constexpr double kSpacing = 0.01;  // s
  std::vector<double> deviations;
  for (const Block& block : blocks) {
    const Series& series = block.log->*sensor;
    const std::size_t first = first_from(series, block.start);
    const std::size_t end = first_from(series, block.end);
    const double samples = kSpacing * static_cast<double>(end - first) / (block.end - block.start);
    if (samples < 0.9) continue;
    const auto stride = static_cast<std::size_t>(samples + 0.25);
    // Third differences leave little of the motion, and 20 times the variance of white noise.
    double squares = 0;
    for (std::size_t i = first; i + 3 * stride < end; ++i) {
      for (int axis = 0; axis < 3; ++axis) {
        const auto at = [&](std::size_t k) -> double { return series.at(i + k * stride)[axis]; };
        squares += std::pow(at(3) - 3 * at(2) + 3 * at(1) - at(0), 2);
      }
    }
    const auto count = static_cast<double>(3 * (end - first - 3 * stride));
    deviations.push_back(std::sqrt(squares / (20 * count)));
  }
  if (deviations.size() < 2) return std::nullopt;
  // Vibration changes with the rotors' speed, so the spread counts in full.
  return Estimate{quantile_of(deviations, 0.5),
                  (quantile_of(deviations, 0.84) - quantile_of(deviations, 0.16)) / 2};
}

}  // namespace alula::flight::fitting
