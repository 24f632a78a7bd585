#pragma once

#include <string_view>

#include "alula/state.h"
#include "core/matrix.h"

namespace alula {

/// The range of counters in a checkpoint: far from both any real run and overflow.
inline constexpr double kLargestCount = 0x1p62;

template <class T>
void add_counter(StateList& state, std::string_view name, T& counter,
                 double largest = kLargestCount) {
  state.add(name, counter);
  state.require_range(0, largest);
}

/// Lists contiguous rows as one array of two dimensions, and returns its entry.
template <class T>
detail::StateArray& add_matrix(StateList& state, std::string_view name, MatrixView<T> matrix) {
  state.add(name, matrix.flat());
  detail::StateArray& array = state.arrays().back();
  array.is_matrix = true;
  array.rows = array.max_rows = matrix.rows;
  array.cols = matrix.cols;
  array.row_stride = array.cols * sizeof(T);
  return array;
}

/// The same for a buffer that is still filling, of which a file holds only `rows`.
template <class T>
void add_first_rows(StateList& state, std::string_view name, MatrixView<T> matrix,
                    std::size_t rows) {
  detail::StateArray& array = add_matrix(state, name, matrix);
  array.rows = rows;
  array.is_growing = true;
}

}  // namespace alula
