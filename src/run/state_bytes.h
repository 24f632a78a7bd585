#pragma once

#include "alula/state.h"

namespace alula {

/// visit(row, first column, bytes), for each stretch of the array that lies in one piece.
template <class Visit>
void for_each_stretch(const detail::StateArray& array, const Visit& visit) {
  using enum detail::ElementType;
  const bool is_wide = array.type == kI64 || array.type == kU64 || array.type == kF64;
  const std::size_t size = array.type == kU8 ? 1 : (is_wide ? 8 : 4);
  const std::size_t length = array.col_stride == size ? array.cols : 1;
  for (std::size_t r = 0; r < array.rows; ++r) {
    for (std::size_t c = 0; c < array.cols; c += length) visit(r, c, length * size);
  }
}

inline std::byte* element_of(const detail::StateArray& array, std::size_t row, std::size_t col) {
  return array.data + row * array.row_stride + col * array.col_stride;
}

}  // namespace alula
