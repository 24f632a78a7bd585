#include "ops/cpu/cpu_device.h"

#include <algorithm>
#include <array>

#include "ops/cpu/bf16.h"
#include "ops/cpu/blas.h"
#include "ops/cpu/product.h"

namespace alula {
namespace {

Operand operand(ConstMatrix matrix) { return {matrix.data, matrix.stride, 1}; }

/// Splits by rows of the result, where each share is worth a hand-over.
void multiply_shared(CpuDevice& device, const Product& product, Multiplier by) {
  constexpr int kRowGrain = 12;  // whole register tiles

  if (by == Multiplier::kBlas) return multiply_with_blas(product);  // a split could change its bits
  const auto multiply_part = by == Multiplier::kBf16 ? multiply_bf16 : multiply;
  const std::size_t work = product.c.size() * product.depth;
  if (work < 2 * kMultiplyAddsPerPart) return multiply_part(product);
  const int grains = product.c.rows / kRowGrain;
  const auto shares = static_cast<int>(
      std::min<std::size_t>(std::min(device.free_threads(), grains), work / kMultiplyAddsPerPart));
  if (shares < 2) return multiply_part(product);
  device.side_by_side(shares, [&](int share) {
    const int begin = grains * share / shares * kRowGrain;
    const int end =
        share + 1 == shares ? product.c.rows : grains * (share + 1) / shares * kRowGrain;
    multiply_part(product.block(begin, end - begin, 0, product.c.cols));
  });
}

constexpr int kFewOutputs = 4;

/// With few outputs, vectors run along the inputs instead: dwᵀ = dyᵀ · x.
void narrow_weight_gradient(CpuDevice& device, ConstMatrix x, ConstMatrix dy, Matrix dw,
                            float* dbias) {
  constexpr int kInputsAtOnce = 256;
  std::array<float, std::size_t{kFewOutputs} * kInputsAtOnce> scratch;
  for (int first = 0; first < x.cols; first += kInputsAtOnce) {
    const int count = std::min(kInputsAtOnce, x.cols - first);
    const Matrix flipped(scratch.data(), dy.cols, count);
    multiply({operand(dy).transposed(), operand(x).from(0, first), x.rows, flipped});
    device.transpose(flipped, dw.row_range(first, count));
  }
  for (int output = 0; output < dy.cols; ++output) {
    float sum = 0;
    for (int r = 0; r < dy.rows; ++r) sum += dy(r, output);
    dbias[output] = sum;
  }
}

}  // namespace

void CpuDevice::run_tasks(int count, Task task, const void* closure) {
  if (threads_.run == nullptr) return OnHost::run_tasks(count, task, closure);
  threads_.run(count, task, closure);
}

void CpuDevice::prefetch(ConstMatrix rows) {
  for (std::size_t i = 0; i < rows.size(); i += kCacheLine / sizeof(float)) {
    __builtin_prefetch(rows.data + i, 0, 2);
  }
}

void CpuDevice::dense_forward(ConstMatrix x, ConstMatrix w, const float* bias, Activation f,
                              Matrix y, Multiplier by) {
  assert(x.cols == w.rows && y.rows == x.rows && y.cols == w.cols);
  multiply_shared(*this, {operand(x), operand(w), x.cols, y, bias, 0, f}, for_layer(by, w));
}

void CpuDevice::dense_input_gradient(ConstMatrix dy, ConstMatrix w, const Slope& slope, Matrix dx,
                                     Multiplier by) {
  const auto& [f, saved] = slope;
  assert(dy.cols == w.cols && dx.rows == dy.rows && dx.cols == w.rows);
  assert(f == Activation::kNone || (saved.rows >= dx.rows && saved.cols == dx.cols));
  multiply_shared(
      *this,
      {operand(dy), operand(w).transposed(), dy.cols, dx, nullptr, 0, f, saved.data, saved.stride},
      for_layer(by, w));
}

void CpuDevice::dense_weight_gradient(ConstMatrix x, ConstMatrix dy, Matrix dw, float* dbias,
                                      Multiplier by) {
  assert(x.rows == dy.rows && dw.rows == x.cols && dw.cols == dy.cols);
  if (dy.rows == 0) {
    alula::fill(dw, 0);
    return alula::fill({dbias, 1, dy.cols}, 0);
  }
  if (dy.cols <= kFewOutputs) return narrow_weight_gradient(*this, x, dy, dw, dbias);
  multiply_shared(*this, {operand(x).transposed(), operand(dy), x.rows, dw}, for_layer(by, dw));
  alula::sum_columns(dy, dbias);
}

void CpuDevice::add_product(ConstMatrix a, ConstMatrix b, Matrix c, Multiplier by) {
  assert(a.cols == b.rows && c.rows == a.rows && c.cols == b.cols);
  multiply_shared(*this, {operand(a), operand(b), a.cols, c, c.data, c.stride}, for_layer(by, b));
}

}  // namespace alula
