#include "ops/portable/portable_device.h"

namespace alula {

void PortableDevice::multiply(Factor a, Factor b, Matrix c, bool adds, Multiplier /*by*/) {
  const auto at = [](const Factor& factor, int row, int col) {
    return factor.is_transposed ? factor.matrix(col, row) : factor.matrix(row, col);
  };
  if (!adds) alula::fill(c, 0);
  const int depth = a.is_transposed ? a.matrix.rows : a.matrix.cols;
  for (int row = 0; row < c.rows; ++row) {
    for (int k = 0; k < depth; ++k) {
      const float factor = at(a, row, k);
      for (int col = 0; col < c.cols; ++col) c(row, col) += factor * at(b, k, col);
    }
  }
}

}  // namespace alula
