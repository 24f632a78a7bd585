#pragma once

#include <algorithm>
#include <cassert>
#include <cstddef>
#include <cstring>
#include <span>
#include <type_traits>

namespace alula {

/// A row-major view of floats that someone else owns.
template <class T>
struct MatrixView {
  T* data = nullptr;
  int rows = 0;
  int cols = 0;
  std::ptrdiff_t stride = 0;

  MatrixView() = default;
  constexpr MatrixView(T* first, int row_count, int col_count)
      : MatrixView(first, row_count, col_count, col_count) {}
  constexpr MatrixView(T* first, int row_count, int col_count, std::ptrdiff_t row_stride)
      : data(first), rows(row_count), cols(col_count), stride(row_stride) {}

  // By member: the compiler's own wide copy of a view that was just written stalls the CPU.
  constexpr MatrixView(const MatrixView& other)
      : MatrixView(other.data, other.rows, other.cols, other.stride) {}
  constexpr MatrixView& operator=(const MatrixView& other) {
    data = other.data;
    rows = other.rows;
    cols = other.cols;
    stride = other.stride;
    return *this;
  }

  template <class Mutable>
  constexpr MatrixView(const MatrixView<Mutable>& other,  // implicit, like span's
                       std::enable_if_t<std::is_same_v<const Mutable, T>, int> /*unused*/ = 0)
      : MatrixView(other.data, other.rows, other.cols, other.stride) {}

  constexpr T* row(int index) const { return data + index * stride; }
  constexpr T& operator()(int r, int c) const { return row(r)[c]; }

  constexpr MatrixView row_range(int first, int count) const {
    assert(first >= 0 && first + count <= rows);
    return {row(first), count, cols, stride};
  }
  constexpr MatrixView top(int count) const { return row_range(0, count); }
  constexpr MatrixView col_range(int first, int count) const {
    assert(first >= 0 && first + count <= cols);
    return {data + first, rows, count, stride};
  }

  constexpr std::size_t size() const {
    return static_cast<std::size_t>(rows) * static_cast<std::size_t>(cols);
  }
  constexpr bool empty() const { return size() == 0; }
  constexpr bool is_contiguous() const { return stride == cols || rows <= 1; }

  constexpr std::span<T> flat() const {
    assert(is_contiguous());
    return {data, size()};
  }

  /// The same elements in that many rows.
  MatrixView reshaped(int row_count) const {
    return {flat().data(), row_count, static_cast<int>(size() / row_count)};
  }
};

using Matrix = MatrixView<float>;
using ConstMatrix = MatrixView<const float>;

/// For rows of a few elements, a call to memcpy costs more than the copy.
constexpr void copy_row(const float* from, int count, float* to) {
  switch (count) {
    case 4:
      to[3] = from[3];
      [[fallthrough]];
    case 3:
      to[2] = from[2];
      [[fallthrough]];
    case 2:
      to[1] = from[1];
      [[fallthrough]];
    case 1:
      to[0] = from[0];
      [[fallthrough]];
    case 0:
      return;
    default:
      std::copy_n(from, count, to);
  }
}

inline void copy(ConstMatrix from, Matrix to) {
  assert(from.rows == to.rows && from.cols == to.cols);
  if (from.is_contiguous() && to.is_contiguous()) {
    std::copy_n(from.data, from.size(), to.data);
    return;
  }
  // With a constant width, a narrow row is one or two moves.
  const auto copy_rows = [&](auto cols) {
#pragma GCC unroll 4
    for (int r = 0; r < from.rows; ++r) std::memcpy(to.row(r), from.row(r), cols * sizeof(float));
  };
  if (from.cols == 1) return copy_rows(std::integral_constant<int, 1>());
  if (from.cols == 2) return copy_rows(std::integral_constant<int, 2>());
  if (from.cols == 3) return copy_rows(std::integral_constant<int, 3>());
  if (from.cols == 4) return copy_rows(std::integral_constant<int, 4>());
  if (from.cols > 0) copy_rows(from.cols);
}

constexpr void fill(Matrix matrix, float value) {
  if (matrix.is_contiguous()) {
    std::fill_n(matrix.data, matrix.size(), value);
    return;
  }
  for (int r = 0; r < matrix.rows; ++r) std::fill_n(matrix.row(r), matrix.cols, value);
}

constexpr int ceil_div(int count, int divisor) {
  return count == 0 ? 0 : (count - 1) / divisor + 1;
}

}  // namespace alula
