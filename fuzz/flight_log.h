#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <optional>
#include <stdexcept>

#include "alula/errors.h"
#include "flight/logs/flight_log.h"

namespace alula::flight {

/// The log, if `read` accepts the bytes. Lets out only exceptions that show a bug.
inline std::optional<FlightLog> try_flight_log(FlightLog (*read)(const ByteSource&),
                                               const std::uint8_t* data, std::size_t size) {
  if (size == 0) return std::nullopt;
  try {
    FlightLog log = read(ByteSource({reinterpret_cast<const char*>(data), size}, "log"));
    const auto is_finite = [](double number) { return std::isfinite(number); };
    for (const Series* series : {&log.motors, &log.gyro, &log.accelerometer}) {
      if (series->values.size() != series->size() * series->width ||
          !std::ranges::all_of(series->times, is_finite) ||
          !std::ranges::all_of(series->values, is_finite) ||
          std::ranges::adjacent_find(series->times, std::greater_equal()) != series->times.end()) {
        throw std::logic_error("a series is not finite, or its times do not rise");
      }
    }
    if (std::ranges::any_of(log.motors.values, [](float c) { return c < 0 || c > 1; })) {
      throw std::logic_error("a command is out of range");
    }
    return log;
  } catch (const FileError&) {
    return std::nullopt;
  }
}

}  // namespace alula::flight
