#pragma once

#include "ops/cpu/product.h"

namespace alula {

/// Whether this build links a CBLAS.
bool has_blas();

/// As multiply, by the CBLAS. One of a's steps must be 1 too, and a row's last bits may depend on
/// the rows beside it.
void multiply_with_blas(const Product& product);

}  // namespace alula
