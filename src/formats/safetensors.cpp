#include "formats/safetensors.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <optional>

#include "alula/errors.h"
#include "formats/bytes.h"
#include "formats/checksum.h"
#include "formats/json_text.h"
#include "formats/value.h"

namespace alula {
namespace {

using detail::ElementType;
using detail::StateArray;

constexpr std::uint64_t kLengthSize = sizeof(std::uint64_t);
constexpr std::string_view kFormatPrefix = "alula-";

/// What stands in the checksum's place while it is computed.
constexpr std::string_view kBlankChecksum = "0000000000000000";

std::string digits_of(const Xxh64& hash) { return fmt::format("{:016x}", hash.value()); }

/// Data passes through a buffer of this size, which stays in the cache.
constexpr std::size_t kChunkSize = std::size_t{1} << 18U;

std::vector<std::uint64_t> shape_of(const StateArray& array) {
  if (array.is_matrix) return {array.rows, array.cols};
  return {array.cols};
}

/// Calls visit(bytes, size) on each contiguous block of the array's memory, in the file's order.
template <class Visit>
void for_each_block(const StateArray& array, const Visit& visit) {
  if (array.rows == 0 || array.cols == 0) return;
  char* const data = reinterpret_cast<char*>(array.data);
  const std::size_t element_size = size_of(array.type);
  const std::size_t row_size = array.cols * element_size;
  const bool rows_are_dense = array.col_stride == element_size || array.cols == 1;
  if (rows_are_dense && (array.row_stride == row_size || array.rows == 1)) {
    visit(data, array.rows * row_size);
    return;
  }
  const std::size_t blocks = rows_are_dense ? 1 : array.cols;
  const std::size_t size = rows_are_dense ? row_size : element_size;
  for (std::size_t row = 0; row < array.rows; ++row) {
    for (std::size_t i = 0; i < blocks; ++i) {
      visit(data + row * array.row_stride + i * array.col_stride, size);
    }
  }
}

/// Gathers short blocks into chunks, and passes long ones on from where they are.
void stream_data(std::span<const StateArray> arrays, const ByteSink& sink) {
  std::string chunk;
  chunk.reserve(kChunkSize);
  for (const StateArray& array : arrays) {
    for_each_block(array, [&](const char* bytes, std::size_t size) {
      if (chunk.size() + size > kChunkSize) {
        sink(chunk);
        chunk.clear();
      }
      if (size > kChunkSize) {
        sink({bytes, size});
      } else {
        chunk.append(bytes, size);
      }
    });
  }
  sink(chunk);
}

/// Helps with the usual mix-ups, from a file's first bytes.
std::string_view guess_foreign_kind(std::string_view start) {
  if (start.starts_with("PK")) return "a zip archive, as PyTorch and Stable-Baselines3 write";
  if (start.starts_with("version h")) return "a Git LFS pointer; run git lfs pull";
  return "not a safetensors file";
}

template <class T>
std::optional<double> first_outside(std::span<const char> bytes, double low, double high) {
  for (std::size_t i = 0; i < bytes.size(); i += sizeof(T)) {
    const auto value = static_cast<double>(load_little_endian<T>(&bytes[i]));
    if (std::isnan(value) || value < low || value > high) return value;
  }
  return std::nullopt;
}

/// In the order of ElementType.
constexpr std::array kFirstOutside = {first_outside<std::uint8_t>,  first_outside<std::int32_t>,
                                      first_outside<std::uint32_t>, first_outside<std::int64_t>,
                                      first_outside<std::uint64_t>, first_outside<float>,
                                      first_outside<double>};

}  // namespace

void write_safetensors(const FileFormat& format, const Metadata& metadata,
                       std::span<const StateArray> arrays, const ByteSink& sink) {
  // Wider elements first, so that each tensor is aligned for readers that map the file.
  std::vector<StateArray> order(arrays.begin(), arrays.end());
  std::ranges::sort(order, [](const StateArray& a, const StateArray& b) {
    return size_of(a.type) != size_of(b.type) ? size_of(a.type) > size_of(b.type) : a.name < b.name;
  });
  SafetensorsHeader header;
  std::uint64_t end = 0;
  for (const StateArray& array : order) {
    const std::uint64_t begin = end;
    end += array.rows * array.cols * size_of(array.type);
    TensorEntry tensor{array.type, shape_of(array), begin, end};
    if (!header.tensors.emplace(valid_utf8(array.name), std::move(tensor)).second) {
      throw ConfigError(fmt::format("two state arrays are named {}; list each under its own name",
                                    in_quotes(array.name)));
    }
  }
  for (const auto& [key, value] : metadata) header.metadata[valid_utf8(key)] = value;
  header.metadata["format"] = std::string(kFormatPrefix).append(format.kind);
  header.metadata["format_version"] = std::to_string(format.version);
  header.metadata["checksum"] = kBlankChecksum;

  const std::string json = format_header(header);
  if (json.size() > kMaxHeaderSize || header.metadata.size() > kMaxMetadataEntries) {
    throw ConfigError(fmt::format(
        "a {} has room for {} metadata entries and a header of {} bytes, and this one needs {} and "
        "{}; use less metadata, or fewer and larger state arrays",
        format.kind, kMaxMetadataEntries, kMaxHeaderSize, header.metadata.size(), json.size()));
  }

  // The checksum comes before the data that it covers, so the data is gone through twice.
  Xxh64 hash;
  hash.add(json);
  stream_data(order, [&hash](std::string_view bytes) { hash.add(bytes); });
  header.metadata["checksum"] = digits_of(hash);

  std::string start;
  append_little_endian<std::uint64_t>(start, json.size());
  sink(start + format_header(header));
  stream_data(order, sink);
}

SafetensorsReader::SafetensorsReader(ByteSource source, const FileFormat& format)
    : source_(std::move(source)) {
  std::string json = read_header(format);
  try {
    parse_header(json, header_);
  } catch (const FileError& error) {
    // A newer version may have a header that this one cannot parse, and should be named as newer.
    if (metadata().contains("format_version")) check_format(format);
    fail(fmt::format("damaged, or not an Alula {}: {}", format.kind, error.what()));
  }
  check_format(format);
  check_layout();
  check_checksum(std::move(json));
}

std::string SafetensorsReader::read_header(const FileFormat& format) {
  std::string start(kLengthSize + 1, '\0');
  if (source_.size() < start.size()) {
    fail(fmt::format("empty or truncated: {} bytes are too few for a {}", source_.size(),
                     format.kind));
  }
  source_.read(0, start);
  const auto size = load_little_endian<std::uint64_t>(start.data());
  if (start.back() != '{' || size > kMaxHeaderSize) {
    fail(fmt::format("not an Alula {}: it is {}", format.kind, guess_foreign_kind(start)));
  }
  data_offset_ = kLengthSize + size;
  if (data_offset_ > source_.size()) {
    fail(fmt::format("truncated: it has {} bytes, and its header alone needs {}", source_.size(),
                     data_offset_));
  }
  std::string json(size, '\0');
  source_.read(kLengthSize, json);
  return json;
}

void SafetensorsReader::check_format(const FileFormat& format) const {
  const auto found = metadata().find("format");
  if (found == metadata().end() || !found->second.starts_with(kFormatPrefix)) {
    fail(
        fmt::format("not an Alula {}: it is a safetensors file from another program", format.kind));
  }
  const std::string kind = found->second.substr(kFormatPrefix.size());
  if (kind != format.kind) {
    const bool is_known = kind == kPolicyFormat.kind || kind == kCheckpointFormat.kind;
    fail(fmt::format("it is a {0}, not a {1}; a run folder has that as {1}.safetensors",
                     is_known ? kind : "file of the kind " + in_quotes(kind), format.kind));
  }
  const std::int64_t version = integer("format_version");
  if (version < 1) fail_on_value("format_version");
  if (version > format.version) {
    fail(fmt::format("its format version {} is newer than this release reads ({}); update Alula",
                     version, format.version));
  }
}

void SafetensorsReader::check_layout() const {
  std::vector<std::pair<std::uint64_t, std::uint64_t>> extents;
  extents.reserve(tensors().size());
  for (const auto& entry : tensors()) extents.emplace_back(entry.second.begin, entry.second.end);
  std::sort(extents.begin(), extents.end());
  std::uint64_t covered = 0;
  for (const auto& [begin, end] : extents) {
    if (begin != covered) fail("damaged: its tensors overlap or leave a gap");
    covered = end;
  }
  if (covered != data_size()) {
    fail(fmt::format("{}: it has {} bytes of data, and its header describes {}",
                     covered > data_size() ? "truncated" : "damaged", data_size(), covered));
  }
}

void SafetensorsReader::check_checksum(std::string json) const {
  const std::string& stated = text("checksum");
  const std::size_t position = json.find(stated);
  if (stated.size() != kBlankChecksum.size() || position == std::string::npos) {
    fail_on_value("checksum");
  }
  Xxh64 hash;
  hash.add(json.replace(position, stated.size(), kBlankChecksum));
  std::string chunk;
  for (std::uint64_t offset = data_offset_; offset < source_.size(); offset += chunk.size()) {
    chunk.resize(std::min<std::uint64_t>(kChunkSize, source_.size() - offset));
    source_.read(offset, chunk);
    hash.add(chunk);
  }
  if (digits_of(hash) != stated) {
    fail("damaged or altered: its checksum does not match; use another copy");
  }
}

void SafetensorsReader::fail(std::string_view what) const {
  throw FileError(fmt::format("{}: {}", name(), what));
}

void SafetensorsReader::fail_on_value(std::string_view key) const {
  fail(fmt::format("damaged: its metadata {} cannot be {}", in_quotes(key), in_quotes(text(key))));
}

const std::string& SafetensorsReader::text(std::string_view key) const {
  const auto found = metadata().find(key);
  if (found == metadata().end()) fail(fmt::format("damaged: its metadata lacks '{}'", key));
  return found->second;
}

std::int64_t SafetensorsReader::integer(std::string_view key) const {
  const std::optional<Value> value = parse_number(text(key));
  if (!value || !std::holds_alternative<std::int64_t>(*value)) fail_on_value(key);
  return std::get<std::int64_t>(*value);
}

double SafetensorsReader::number(std::string_view key) const {
  const std::optional<double> value = parse_json_number(text(key));
  if (!value) fail_on_value(key);
  return *value;
}

bool SafetensorsReader::flag(std::string_view key) const {
  const std::string& value = text(key);
  if (value != "true" && value != "false") fail_on_value(key);
  return value == "true";
}

const TensorEntry& SafetensorsReader::tensor(std::string_view tensor_name, ElementType type,
                                             std::size_t dimensions) const {
  const auto found = tensors().find(tensor_name);
  if (found == tensors().end()) fail("it lacks the tensor " + in_quotes(tensor_name));
  const TensorEntry& entry = found->second;
  if (entry.type != type || entry.shape.size() != dimensions) {
    fail(fmt::format("the tensor {} cannot be {}", in_quotes(tensor_name),
                     describe_tensor(entry.type, entry.shape)));
  }
  return entry;
}

void SafetensorsReader::check_range(const StateArray& array, std::span<const char> bytes) const {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (array.low == -kInfinity && array.high == kInfinity) return;
  const auto search = kFirstOutside.at(static_cast<std::size_t>(array.type));
  if (const std::optional<double> value = search(bytes, array.low, array.high)) {
    fail(fmt::format("the tensor {} holds {}, which is not between {} and {}",
                     in_quotes(array.name), *value, array.low, array.high));
  }
}

void SafetensorsReader::read_into(const StateArray& array) const {
  const TensorEntry& entry = tensor(valid_utf8(array.name), array.type, array.is_matrix ? 2 : 1);
  StateArray target = array;
  if (array.is_matrix && array.is_growing) {
    target.rows = std::min<std::uint64_t>(entry.shape[0], array.max_rows);
  }
  if (entry.shape != shape_of(target)) {
    fail(fmt::format("the tensor {} is {} where {} is needed", in_quotes(array.name),
                     describe_tensor(entry.type, entry.shape),
                     describe_tensor(array.type, shape_of(target))));
  }

  // Values are checked in the chunk, so that none out of range reaches the array.
  std::vector<char> chunk;
  std::size_t used = 0;
  std::uint64_t offset = entry.begin;
  for_each_block(target, [&](char* bytes, std::size_t size) {
    while (size > 0) {
      if (used == chunk.size()) {
        chunk.resize(std::min<std::uint64_t>(kChunkSize, entry.end - offset));
        source_.read(data_offset_ + offset, chunk);
        check_range(array, chunk);
        offset += chunk.size();
        used = 0;
      }
      const std::size_t count = std::min(size, chunk.size() - used);
      std::memcpy(bytes, &chunk[used], count);
      used += count;
      bytes += count;
      size -= count;
    }
  });
}

std::vector<float> SafetensorsReader::read_floats(std::string_view tensor_name,
                                                  std::size_t dimensions) const {
  const TensorEntry& entry = tensor(tensor_name, ElementType::kF32, dimensions);
  std::vector<float> values((entry.end - entry.begin) / sizeof(float));
  source_.read(data_offset_ + entry.begin,
               {reinterpret_cast<char*>(values.data()), values.size() * sizeof(float)});
  return values;
}

std::string SafetensorsReader::read_bytes(std::string_view tensor_name) const {
  const TensorEntry& entry = tensor(tensor_name, ElementType::kU8, 1);
  std::string bytes(entry.end - entry.begin, '\0');
  source_.read(data_offset_ + entry.begin, bytes);
  return bytes;
}

}  // namespace alula
