#include "flight/logs/flight_log.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "alula/errors.h"
#include "flight/logs/readers.h"

namespace alula::flight {
namespace {

FlightLog read_log_by_contents(const ByteSource& source) {
  std::string start(std::min<std::uint64_t>(source.size(), 4), '\0');
  source.read(0, start);
  if (start == "ULog") return log_reading::read_px4_log(source);
  if (start.starts_with('\xbc')) return log_reading::read_crazyflie_log(source);
  if (start == "PK\x03\x04" || start.starts_with("\x1f\x8b")) {
    throw FileError(source.name() + ": a workbook or an archive; save it as CSV, or unpack it");
  }
  return log_reading::read_csv_log(source);
}

/// Seconds since 1970 are unreadable on a plot.
void shorten_calendar_times(FlightLog& log) {
  constexpr double kLongestUptime = 1e8;
  if (log.gyro.size() == 0 || log.gyro.times.front() < kLongestUptime) return;
  const double origin = std::floor(log.gyro.times.front());
  const auto all = {&log.motors, &log.gyro, &log.accelerometer};
  // Only numbers within a factor of two are subtracted exactly, and so stay apart.
  for (const Series* series : all) {
    if (series->size() == 0) continue;
    if (series->times.front() < origin / 2 || series->times.back() > origin * 2) return;
  }
  for (Series* series : all) {
    for (double& time : series->times) time -= origin;
  }
}

}  // namespace

FlightLog read_flight_log(const ByteSource& source) {
  if (source.size() == 0) {
    throw FileError(source.name() +
                    ": the file is empty; stop the logging before the power is switched off");
  }
  if (source.size() > kMaxLogBytes) {
    throw FileError(
        fmt::format("{}: larger than the {} GB that a flight log may have; a few minutes of flight "
                    "suffice, and a log may be cut off anywhere",
                    source.name(), kMaxLogBytes / 1'000'000'000));
  }
  FlightLog log = read_log_by_contents(source);
  log.name = source.name();
  if (log.motors.size() == 0) log.motors.width = 0;
  shorten_calendar_times(log);
  return log;
}

FlightLog read_flight_log(const std::string& path) {
  return read_flight_log(ByteSource::open(path));
}

}  // namespace alula::flight
