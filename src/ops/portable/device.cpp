#include "ops/device.h"

namespace alula {

void Device::copy(ConstMatrix from, Matrix to) {
  if (is_wide()) return for_each(to.rows, to.cols, [=](int r, int c) { to(r, c) = from(r, c); });
  on_host(
      to.rows,
      [=](int begin, int end) {
        alula::copy(from.row_range(begin, end - begin), to.row_range(begin, end - begin));
      },
      to.cols / kCopiesPerElement);
}

void Device::fill(Matrix to, float value) {
  if (is_wide()) return for_each(to.rows, to.cols, [=](int r, int c) { to(r, c) = value; });
  on_host(
      to.rows, [=](int begin, int end) { alula::fill(to.row_range(begin, end - begin), value); },
      to.cols / kCopiesPerElement);
}

}  // namespace alula
