#include <algorithm>

#include "alula/errors.h"
#include "formats/bytes.h"
#include "formats/json_text.h"
#include "formats/safetensors.h"
#include "formats/safetensors_layout.h"
#include "formats/value.h"

namespace alula {
namespace {

using detail::StateArray;

/// Wider elements first, so that each tensor is aligned for readers that map the file.
std::vector<const StateArray*> in_file_order(std::span<const StateArray> arrays) {
  std::vector<const StateArray*> order;
  order.reserve(arrays.size());
  for (const StateArray& array : arrays) order.push_back(&array);
  std::sort(order.begin(), order.end(), [](const StateArray* a, const StateArray* b) {
    const std::size_t a_size = size_of(a->type);
    const std::size_t b_size = size_of(b->type);
    return a_size != b_size ? a_size > b_size : a->name < b->name;
  });
  return order;
}

TensorEntries lay_out(const std::vector<const StateArray*>& order) {
  TensorEntries tensors;
  std::uint64_t offset = 0;
  for (const StateArray* array : order) {
    const std::uint64_t end = offset + array->rows * array->cols * size_of(array->type);
    TensorEntry tensor{array->type, shape_of(*array), offset, end};
    if (!tensors.emplace(valid_utf8(array->name), std::move(tensor)).second) {
      throw ConfigError(fmt::format("two state arrays are named {}; list each under its own name",
                                    in_quotes(array->name)));
    }
    offset = end;
  }
  return tensors;
}

/// Gathers short stretches into chunks, and passes long ones on from where they are.
void stream_data(const std::vector<const StateArray*>& order, const ByteSink& sink) {
  std::string chunk;
  chunk.reserve(kChunkSize);
  for (const StateArray* array : order) {
    for_each_stretch(*array, [&](const char* bytes, std::size_t size) {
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

}  // namespace

void write_safetensors(const FileFormat& format, const Metadata& metadata,
                       std::span<const StateArray> arrays, const ByteSink& sink) {
  const std::vector<const StateArray*> order = in_file_order(arrays);
  SafetensorsHeader header{{}, lay_out(order)};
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

}  // namespace alula
