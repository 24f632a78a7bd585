#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "os/file.h"

namespace alula {

inline constexpr const char* kSecondsMetric = "time/seconds";

/// Whether opening the log at `step` would cut anything off.
bool has_lines_after(const Location& lines_file, std::int64_t step);

/// The same metrics twice: as lines of JSON, and as TensorBoard events.
class MetricsLog {
 public:
  /// Starts the files or continues them. Whatever they hold after `last_step` is cut off, since a
  /// run that resumes from there will log it again.
  MetricsLog(const Location& lines_file, const Location& events_file, std::int64_t last_step);

  /// Steps must rise.
  void append(std::int64_t step, const std::map<std::string, double>& metrics);

  void sync();

  /// kSecondsMetric in the last line that was kept on opening, or 0.
  double earlier_seconds() const { return earlier_seconds_; }

 private:
  MetricsLog(const Location& lines_file, const std::string& kept_lines, const Location& events_file,
             std::uint64_t kept_events_size);

  double earlier_seconds_;
  LogFile lines_;
  LogFile events_;
};

}  // namespace alula
