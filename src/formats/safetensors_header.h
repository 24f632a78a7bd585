#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "alula/state.h"

namespace alula {

inline constexpr std::size_t kMaxHeaderSize = 100'000'000;  // as in the safetensors package
inline constexpr std::size_t kMaxMetadataEntries = 65536;

using Metadata = std::map<std::string, std::string, std::less<>>;

struct TensorEntry {
  detail::ElementType type = detail::ElementType::kF32;
  std::vector<std::uint64_t> shape;
  std::uint64_t begin = 0;  // in bytes, from the end of the header
  std::uint64_t end = 0;
};

using TensorEntries = std::map<std::string, TensorEntry, std::less<>>;

/// The JSON at the start of a safetensors file.
struct SafetensorsHeader {
  Metadata metadata;
  TensorEntries tensors;
};

std::size_t size_of(detail::ElementType type);

/// As in "F32 [3, 4]".
std::string describe_tensor(detail::ElementType type, const std::vector<std::uint64_t>& shape);

/// Padded with spaces to a multiple of 8 bytes.
std::string format_header(const SafetensorsHeader& header);

/// Fills `header` as far as `json` is well formed, and throws FileError for what is not.
void parse_header(std::string_view json, SafetensorsHeader& header);

}  // namespace alula
