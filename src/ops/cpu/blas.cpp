#include "ops/cpu/blas.h"

#include <stdexcept>

#ifdef ALULA_CBLAS_HEADER
#include ALULA_CBLAS_HEADER
#endif

namespace alula {

#ifdef ALULA_CBLAS_HEADER

namespace {

CBLAS_TRANSPOSE orientation(Operand operand) {
  return operand.col_step == 1 ? CblasNoTrans : CblasTrans;
}

int stride(Operand operand) {
  return static_cast<int>(operand.col_step == 1 ? operand.row_step : operand.col_step);
}

}  // namespace

bool has_blas() { return true; }

void multiply_with_blas(const Product& product) {
  const auto& [a, b, depth, c, start, start_stride, f, saved, saved_stride] = product;
  if (c.empty()) return;
  if (start != nullptr && start != c.data) copy({start, c.rows, c.cols, start_stride}, c);
  cblas_sgemm(CblasRowMajor, orientation(a), orientation(b), c.rows, c.cols, depth, 1, a.data,
              stride(a), b.data, stride(b), start == nullptr ? 0 : 1, c.data,
              static_cast<int>(c.stride));
  finish(product);
}

#else

bool has_blas() { return false; }

void multiply_with_blas(const Product& /*product*/) {
  throw std::logic_error("this build has no CBLAS");
}

#endif

}  // namespace alula
