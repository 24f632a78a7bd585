#include "ops/cpu/cpu_device.h"

#include "ops/cpu/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/cpu/gru_gates.cpp"
#include <hwy/foreach_target.h>

#include "ops/cpu/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace alula::HWY_NAMESPACE {

// Two sweeps, because n waits for r: within a sweep the CPU can overlap many vectors.
HWY_FLATTEN void gru_gates_forward(Matrix from_input, ConstMatrix from_hidden, ConstMatrix previous,
                                   Matrix next) {
  const std::size_t width = next.cols;
  for (int row = 0; row < next.rows; ++row) {
    float* gates = from_input.row(row);
    const float* hidden = from_hidden.row(row);
    for_each_vector(2 * width, [=](std::size_t c, auto lanes) HWY_ATTR {
      lanes.store(sigmoid(hn::Add(lanes.load(gates + c), lanes.load(hidden + c))), gates + c);
    });
  }
  for (int row = 0; row < next.rows; ++row) {
    float* gates = from_input.row(row);
    const float* hidden = from_hidden.row(row);
    for_each_vector(width, [=](std::size_t c, auto lanes) HWY_ATTR {
      const Vec r = lanes.load(gates + c);
      const Vec z = lanes.load(gates + width + c);
      float* candidate = gates + 2 * width + c;
      const Vec n = tanh(hn::MulAdd(r, lanes.load(hidden + 2 * width + c), lanes.load(candidate)));
      lanes.store(n, candidate);
      lanes.store(hn::MulAdd(z, hn::Sub(lanes.load(previous.row(row) + c), n), n),
                  next.row(row) + c);
    });
  }
}

// dn = dh (1 − z) (1 − n²),  dz = dh (previous − n) z (1 − z),  dr = dn n_h r (1 − r)
HWY_FLATTEN void gru_gates_backward(Matrix from_input, Matrix from_hidden, ConstMatrix previous,
                                    ConstMatrix d_next, Matrix carry) {
  const std::size_t width = carry.cols;
  for (int row = 0; row < carry.rows; ++row) {
    for_each_vector(width, [=](std::size_t c, auto lanes) HWY_ATTR {
      float* gates = from_input.row(row) + c;
      float* hidden = from_hidden.row(row) + c;
      const Vec r = lanes.load(gates);
      const Vec z = lanes.load(gates + width);
      const Vec n = lanes.load(gates + 2 * width);
      const Vec dh = hn::Add(lanes.load(d_next.row(row) + c), lanes.load(carry.row(row) + c));
      const Vec dh_renewed = hn::NegMulAdd(dh, z, dh);
      const Vec dn = hn::Mul(dh_renewed, hn::NegMulAdd(n, n, splat(1)));
      const Vec change = hn::Sub(lanes.load(previous.row(row) + c), n);
      const Vec dz = hn::Mul(hn::Mul(dh_renewed, z), change);
      const Vec dr = hn::Mul(hn::Mul(dn, lanes.load(hidden + 2 * width)), hn::NegMulAdd(r, r, r));
      lanes.store(dr, gates);
      lanes.store(dz, gates + width);
      lanes.store(dn, gates + 2 * width);
      lanes.store(dr, hidden);
      lanes.store(dz, hidden + width);
      lanes.store(hn::Mul(dn, r), hidden + 2 * width);
      lanes.store(hn::Mul(dh, z), carry.row(row) + c);
    });
  }
}

}  // namespace alula::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace alula {

HWY_EXPORT(gru_gates_forward);
HWY_EXPORT(gru_gates_backward);

void CpuDevice::gru_gates_forward(Matrix from_input, ConstMatrix from_hidden, ConstMatrix previous,
                                  Matrix next) {
  HWY_DYNAMIC_DISPATCH(gru_gates_forward)(from_input, from_hidden, previous, next);
}

void CpuDevice::gru_gates_backward(Matrix from_input, Matrix from_hidden, ConstMatrix previous,
                                   ConstMatrix d_next, Matrix carry) {
  HWY_DYNAMIC_DISPATCH(gru_gates_backward)(from_input, from_hidden, previous, d_next, carry);
}

}  // namespace alula
#endif
