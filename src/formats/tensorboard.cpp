#include "formats/tensorboard.h"

#include <bit>
#include <optional>

#include "formats/bytes.h"
#include "formats/checksum.h"
#include "formats/json_text.h"
#include "formats/protobuf.h"

namespace alula {
namespace {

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

ProtoMessage start_event(double wall_time, std::int64_t step) {
  ProtoMessage event;
  event.add_double(kEventWallTime, wall_time).add_int(kEventStep, step);
  return event;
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

}  // namespace

std::string version_record(double wall_time) {
  return framed(start_event(wall_time, 0).add_bytes(kEventFileVersion, "brain.Event:2").bytes());
}

std::string scalars_record(double wall_time, std::int64_t step,
                           const std::map<std::string, double>& scalars) {
  ProtoMessage summary;
  for (const auto& [name, number] : scalars) {
    ProtoMessage value;
    value.add_bytes(kValueTag, valid_utf8(name));
    value.add_float(kValueSimpleValue, static_cast<float>(number));
    summary.add_message(kSummaryValue, value);
  }
  return framed(start_event(wall_time, step).add_message(kEventSummary, summary).bytes());
}

std::size_t size_of_records_up_to(std::string_view file, std::int64_t last_step) {
  std::size_t size = 0;
  while (const std::optional<std::string_view> event = first_event(file.substr(size))) {
    if (step_of(*event) > last_step) break;
    size += kEventOffset + event->size() + kCrcSize;
  }
  return size;
}

}  // namespace alula
