#pragma once

#include <cstddef>

#include "core/activation.h"
#include "core/matrix.h"

namespace alula {

/// A matrix with a stride along each axis, so that it may be a transpose.
struct Operand {
  const float* data;
  std::ptrdiff_t row_step;
  std::ptrdiff_t col_step;

  const float* at(int row, int col) const { return data + row * row_step + col * col_step; }
  Operand from(int row, int col) const { return {at(row, col), row_step, col_step}; }
  Operand transposed() const { return {data, col_step, row_step}; }
};

/// c = f(start + a · b), or (start + a · b) ⊙ f′(saved). One of b's steps must be 1.
struct Product {
  Operand a;
  Operand b;
  int depth;
  Matrix c;
  const float* start = nullptr;     // null for zeros
  std::ptrdiff_t start_stride = 0;  // 0 for a bias
  Activation f = Activation::kNone;
  const float* saved = nullptr;
  std::ptrdiff_t saved_stride = 0;

  /// The product for a block of c.
  Product block(int row, int rows, int col, int cols) const {
    Product part = *this;
    part.a = a.from(row, 0);
    part.b = b.from(0, col);
    part.c = c.row_range(row, rows).col_range(col, cols);
    if (start != nullptr) part.start += row * start_stride + col;
    if (saved != nullptr) part.saved += row * saved_stride + col;
    return part;
  }
};

/// Runs on the calling thread. A row of the result has the same bits whatever rows are beside it.
void multiply(const Product& product);

void sum_columns(ConstMatrix x, float* to);

void transpose(ConstMatrix from, Matrix to);

/// Applies the product's activation or slope, for loops that do not fuse it.
void finish(const Product& product);

}  // namespace alula
