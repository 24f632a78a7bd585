#include "formats/metrics_log.h"

#include <chrono>
#include <cmath>
#include <string_view>

#include "formats/json_text.h"
#include "formats/tensorboard.h"
#include "formats/value.h"

namespace alula {
namespace {

double wall_time() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

double seconds_in_last_line(std::string_view lines) {
  lines = trimmed(lines);
  return parse_json_field(lines.substr(lines.rfind('\n') + 1), kSecondsMetric).value_or(0);
}

std::string lines_up_to(std::string lines, std::int64_t last_step) {
  std::size_t size = 0;
  for (std::size_t end = 0; (end = lines.find('\n', size)) != std::string::npos; size = end + 1) {
    const std::string_view line = std::string_view(lines).substr(size, end - size);
    if (parse_json_field(line, "step").value_or(0) > static_cast<double>(last_step)) break;
  }
  lines.resize(size);
  return lines;
}

std::string json_line(std::int64_t step, const std::map<std::string, double>& metrics) {
  std::string line = R"({"step":)" + std::to_string(step);
  for (const auto& [name, value] : metrics) {
    line.append(",").append(json_string(name)).append(":");
    line.append(std::isfinite(value) ? json_number(value) : "null");
  }
  return line + "}\n";
}

}  // namespace

bool has_lines_after(const Location& lines_file, std::int64_t step) {
  const std::string lines = read_if_present(lines_file);
  return lines_up_to(lines, step).size() < lines.size();
}

MetricsLog::MetricsLog(const Location& lines_file, const Location& events_file,
                       std::int64_t last_step)
    : MetricsLog(lines_file, lines_up_to(read_if_present(lines_file), last_step), events_file,
                 size_of_records_up_to(read_if_present(events_file), last_step)) {}

MetricsLog::MetricsLog(const Location& lines_file, const std::string& kept_lines,
                       const Location& events_file, std::uint64_t kept_events_size)
    : earlier_seconds_(seconds_in_last_line(kept_lines)),
      lines_(lines_file, kept_lines.size()),
      events_(events_file, kept_events_size) {
  if (kept_events_size == 0) events_.append(version_record(wall_time()));
}

void MetricsLog::append(std::int64_t step, const std::map<std::string, double>& metrics) {
  lines_.append(json_line(step, metrics));
  events_.append(scalars_record(wall_time(), step, metrics));
}

void MetricsLog::sync() {
  lines_.sync();
  events_.sync();
}

}  // namespace alula
