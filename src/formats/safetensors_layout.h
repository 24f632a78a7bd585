#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "alula/state.h"
#include "formats/checksum.h"
#include "formats/safetensors_header.h"

// What the safetensors reader and writer must agree on.

namespace alula {

inline constexpr std::string_view kFormatPrefix = "alula-";

/// What stands in the checksum's place while it is computed.
inline constexpr std::string_view kBlankChecksum = "0000000000000000";

inline std::string digits_of(const Xxh64& hash) { return fmt::format("{:016x}", hash.value()); }

/// Data passes through a buffer of this size, which stays in the cache.
inline constexpr std::size_t kChunkSize = std::size_t{1} << 18U;

inline std::vector<std::uint64_t> shape_of(const detail::StateArray& array) {
  if (array.is_matrix) return {array.rows, array.cols};
  return {array.cols};
}

/// Calls visit(bytes, size) on each unbroken stretch of the array's memory, in the file's order.
template <class Visit>
void for_each_stretch(const detail::StateArray& array, const Visit& visit) {
  if (array.rows == 0 || array.cols == 0) return;
  char* const data = reinterpret_cast<char*>(array.data);
  const std::size_t element_size = size_of(array.type);
  const std::size_t row_size = array.cols * element_size;
  const bool rows_are_dense = array.col_stride == element_size || array.cols == 1;
  if (rows_are_dense && (array.row_stride == row_size || array.rows == 1)) {
    visit(data, array.rows * row_size);
    return;
  }
  const std::size_t stretches = rows_are_dense ? 1 : array.cols;
  const std::size_t size = rows_are_dense ? row_size : element_size;
  for (std::size_t row = 0; row < array.rows; ++row) {
    for (std::size_t i = 0; i < stretches; ++i) {
      visit(data + row * array.row_stride + i * array.col_stride, size);
    }
  }
}

}  // namespace alula
