#include "formats/metrics_log.h"

#include <bit>
#include <chrono>
#include <cmath>
#include <optional>
#include <string_view>

#include "formats/bytes.h"
#include "formats/checksum.h"
#include "formats/json_text.h"
#include "formats/protobuf.h"
#include "formats/value.h"

namespace alula {
namespace {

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

// Field numbers of TensorBoard's Event, Summary and Summary.Value.
constexpr int kEventWallTime = 1;
constexpr int kEventStep = 2;
constexpr int kEventFileVersion = 3;
constexpr int kEventSummary = 5;
constexpr int kSummaryValue = 1;
constexpr int kValueTag = 1;
constexpr int kValueSimpleValue = 2;

// A record is the event's length, that length's CRC, the event, and its CRC.
constexpr std::size_t kCrcSize = sizeof(std::uint32_t);
constexpr std::size_t kEventOffset = sizeof(std::uint64_t) + kCrcSize;

std::uint32_t masked_crc(std::string_view bytes) {
  return std::rotr(crc32c(bytes), 15) + 0xa282ead8U;
}

std::string framed(std::string_view event) {
  std::string record;
  append_little_endian<std::uint64_t>(record, event.size());
  append_little_endian(record, masked_crc(record));
  record += event;
  append_little_endian(record, masked_crc(event));
  return record;
}

/// The event of the record that `bytes` start with, if that is whole.
std::optional<std::string_view> first_event(std::string_view bytes) {
  if (bytes.size() < kEventOffset + kCrcSize) return std::nullopt;
  const auto size = load_little_endian<std::uint64_t>(bytes.data());
  if (size > bytes.size() - kEventOffset - kCrcSize) return std::nullopt;
  const std::string_view event = bytes.substr(kEventOffset, size);
  if (!bytes.starts_with(framed(event))) return std::nullopt;
  return event;
}

ProtoMessage start_event(std::int64_t step) {
  const std::chrono::duration<double> now = std::chrono::system_clock::now().time_since_epoch();
  return ProtoMessage().add_double(kEventWallTime, now.count()).add_int(kEventStep, step);
}

/// Reads what start_event wrote: a tag, a double, a tag, and the step as a varint.
std::int64_t step_of(std::string_view event) {
  std::uint64_t step = 0;
  unsigned shift = 0;
  for (std::size_t i = sizeof(double) + 2; i < event.size() && shift < 64; ++i, shift += 7) {
    const auto byte = static_cast<std::uint8_t>(event[i]);
    step |= static_cast<std::uint64_t>(byte & 0x7fU) << shift;
    if (byte < 0x80) break;
  }
  return static_cast<std::int64_t>(step);
}

std::string scalars_record(std::int64_t step, const std::map<std::string, double>& scalars) {
  ProtoMessage summary;
  for (const auto& [name, number] : scalars) {
    ProtoMessage value;
    value.add_bytes(kValueTag, valid_utf8(name));
    value.add_float(kValueSimpleValue, static_cast<float>(number));
    summary.add_message(kSummaryValue, value);
  }
  return framed(start_event(step).add_message(kEventSummary, summary).bytes());
}

/// How many bytes at the start of a file of ours are whole records of steps up to `last_step`.
std::size_t size_of_records_up_to(std::string_view file, std::int64_t last_step) {
  std::size_t size = 0;
  while (const std::optional<std::string_view> event = first_event(file.substr(size))) {
    if (step_of(*event) > last_step) break;
    size += kEventOffset + event->size() + kCrcSize;
  }
  return size;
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
  if (kept_events_size > 0) return;
  events_.append(framed(start_event(0).add_bytes(kEventFileVersion, "brain.Event:2").bytes()));
}

void MetricsLog::append(std::int64_t step, const std::map<std::string, double>& metrics) {
  lines_.append(json_line(step, metrics));
  events_.append(scalars_record(step, metrics));
}

void MetricsLog::sync() {
  lines_.sync();
  events_.sync();
}

}  // namespace alula
