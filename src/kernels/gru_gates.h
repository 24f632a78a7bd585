#pragma once

#include "core/matrix.h"

// One time step of a GRU, between its products. `from_input` is x · W_i + b_i and `from_hidden` is
// h · W_h + b_h; each has the columns r, z, n. Both passes work in place in these two.

namespace alula::kernels {

/// r = σ(r_i + r_h),  z = σ(z_i + z_h),  n = tanh(n_i + r n_h),  next = (1 − z) n + z previous.
/// Leaves r, z, n in `from_input`.
void gru_gates_forward(Matrix from_input, ConstMatrix from_hidden, ConstMatrix previous,
                       Matrix next);

/// Given the gradient of `next` as d_next + carry, replaces `from_input` and `from_hidden` by their
/// gradients, and `carry` by the part of previous's gradient that does not pass through W_h.
void gru_gates_backward(Matrix from_input, Matrix from_hidden, ConstMatrix previous,
                        ConstMatrix d_next, Matrix carry);

}  // namespace alula::kernels
