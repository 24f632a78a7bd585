#include "ops/cpu/cpu_device.h"

#include <type_traits>

#include "alula/random.h"
#include "ops/cpu/product.h"
#include "ops/cpu/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/cpu/elementwise.cpp"
#include <hwy/foreach_target.h>

#include "ops/cpu/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace alula::HWY_NAMESPACE {
namespace {

template <Activation kKind>
using Kind = std::integral_constant<Activation, kKind>;

template <class Body>
void with_constant(Activation f, const Body& body) {
  switch (f) {
    case Activation::kRelu:
      return body(Kind<Activation::kRelu>());
    case Activation::kTanh:
      return body(Kind<Activation::kTanh>());
    case Activation::kFastTanh:
      return body(Kind<Activation::kFastTanh>());
    case Activation::kElu:
      return body(Kind<Activation::kElu>());
    case Activation::kGelu:
      return body(Kind<Activation::kGelu>());
    case Activation::kNone:
      return body(Kind<Activation::kNone>());
  }
}

/// Calls body(from, to, lanes) for each vector, over contiguous matrices as if they were one row.
template <class Body>
HWY_INLINE void for_each_pair(ConstMatrix from, Matrix to, const Body& body) {
  const bool is_flat = from.is_contiguous() && to.is_contiguous();
  for (int r = 0; r < (is_flat ? 1 : to.rows); ++r) {
    for_each_vector(is_flat ? to.size() : to.cols, [&](std::size_t i, auto lanes) HWY_ATTR {
      body(from.row(r) + i, to.row(r) + i, lanes);
    });
  }
}

using Words = hn::RebindToUnsigned<Floats>;

/// Chris Wellons' "lowbias32" constants.
HWY_INLINE hn::Vec<Words> scramble(hn::Vec<Words> x) {
  x = hn::Mul(hn::Xor(x, hn::ShiftRight<16>(x)), hn::Set(Words(), 0x7feb352dU));
  x = hn::Mul(hn::Xor(x, hn::ShiftRight<15>(x)), hn::Set(Words(), 0x846ca68bU));
  return hn::Xor(x, hn::ShiftRight<16>(x));
}

/// √2 erf⁻¹(x) for x in (−1, 1), by the polynomials of Giles, "Approximating the erfinv function".
HWY_INLINE Vec normal_quantile(Vec x) {
  const Vec w = hn::Neg(hn::Log(Floats(), hn::Mul(hn::Sub(splat(1), x), hn::Add(splat(1), x))));
  Vec factor = polynomial(hn::Sub(w, splat(2.5F)), 1.50140941F, 0.246640727F, -0.00417768164F,
                          -0.00125372503F, 0.00021858087F, -4.39150654e-6F, -3.5233877e-6F,
                          3.43273939e-7F, 2.81022636e-8F);
  const auto is_tail = hn::Ge(w, splat(5));
  if (!hn::AllFalse(Floats(), is_tail)) {
    const Vec tail = polynomial(hn::Sub(hn::Sqrt(hn::Abs(w)), splat(3)), 2.83297682F, 1.00167406F,
                                0.00943887047F, -0.0076224613F, 0.00573950773F, -0.00367342844F,
                                0.00134934322F, 0.000100950558F, -0.000200214257F);
    factor = hn::IfThenElse(is_tail, tail, factor);
  }
  return hn::Mul(factor, hn::Mul(x, splat(1.41421356F)));
}

}  // namespace

void activate(Activation f, ConstMatrix x, Matrix y) {
  with_constant(f, [&](auto kind) HWY_ATTR {
    for_each_pair(x, y, [](const float* from, float* to, auto lanes) HWY_ATTR {
      lanes.store(activation<decltype(kind)::value>(lanes.load(from)), to);
    });
  });
}

void scale_by_slope(Activation f, ConstMatrix saved, Matrix gradient) {
  with_constant(f, [&](auto kind) HWY_ATTR {
    for_each_pair(saved, gradient, [](const float* from, float* to, auto lanes) HWY_ATTR {
      lanes.store(through_slope<decltype(kind)::value>(lanes.load(to), lanes.load(from)), to);
    });
  });
}

void exponential(std::span<const float> x, std::span<float> y) {
  for_each_vector(x.size(), [&](std::size_t i, auto lanes)
                                HWY_ATTR { lanes.store(exp(lanes.load(&x[i])), &y[i]); });
}

void normal_probability(std::span<const float> x, std::span<float> y) {
  for_each_vector(x.size(), [&](std::size_t i, auto lanes)
                                HWY_ATTR { lanes.store(normal_cdf(lanes.load(&x[i])), &y[i]); });
}

// With e = exp(−2 |x|): |tanh x| = (1 − e) / (1 + e), and 1 − tanh² x = 4 e / (1 + e)².
void squash(std::span<const float> x, std::span<float> y, std::span<float> log_slope) {
  for_each_vector(x.size(), [&](std::size_t i, auto lanes) HWY_ATTR {
    const Vec input = lanes.load(&x[i]);
    const Vec exponent = hn::Mul(hn::Abs(input), splat(-2));
    const Vec e = exp(exponent);
    const Vec sum = hn::Add(splat(1), e);
    const Vec log_half_sum = hn::Log(Floats(), hn::Mul(sum, splat(0.5F)));
    lanes.store(hn::CopySign(hn::Div(hn::Sub(splat(1), e), sum), input), &y[i]);
    lanes.store(hn::MulAdd(log_half_sum, splat(-2), exponent), &log_slope[i]);
  });
}

void gaussian_noise(std::uint64_t key, std::span<float> noise) {
  const auto low = static_cast<std::uint32_t>(key);
  const auto high = hn::Set(Words(), static_cast<std::uint32_t>(key >> 32U));
  for_each_vector(noise.size(), [&](std::size_t i, auto lanes) HWY_ATTR {
    const auto counter = hn::Iota(Words(), low + static_cast<std::uint32_t>(i));
    const auto bits = scramble(hn::Xor(scramble(counter), high));
    // 24 bits, centred in their bins, so that ±1 cannot occur.
    const auto level = hn::ShiftRight<8>(hn::BitCast(hn::RebindToSigned<Floats>(), bits));
    const Vec uniform =
        hn::Mul(hn::Add(hn::ConvertTo(Floats(), level), splat(0.5F)), splat(0x1p-23F));
    lanes.store(normal_quantile(uniform), &noise[i]);
  });
}

bool all_finite(std::span<const float> values) {
  Vec probe = zeros();  // 0 · x is NaN for NaN and for infinity
  for_each_vector(values.size(), [&](std::size_t i, auto lanes) HWY_ATTR {
    probe = hn::Or(probe, hn::Mul(lanes.load(&values[i]), zeros()));
  });
  return hn::AllTrue(Floats(), hn::Eq(probe, zeros()));
}

}  // namespace alula::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace alula {

HWY_EXPORT(activate);
HWY_EXPORT(scale_by_slope);
HWY_EXPORT(exponential);
HWY_EXPORT(normal_probability);
HWY_EXPORT(squash);
HWY_EXPORT(gaussian_noise);
HWY_EXPORT(all_finite);

void CpuDevice::activate(Activation f, ConstMatrix x, Matrix y) {
  HWY_DYNAMIC_DISPATCH(activate)(f, x, y);
}

void finish(const Product& product) {
  const Matrix c = product.c;
  if (product.f == Activation::kNone) return;
  if (product.saved == nullptr) return HWY_DYNAMIC_DISPATCH(activate)(product.f, c, c);
  HWY_DYNAMIC_DISPATCH(scale_by_slope)
  (product.f, {product.saved, c.rows, c.cols, product.saved_stride}, c);
}

void CpuDevice::exponential(std::span<const float> x, std::span<float> y) {
  HWY_DYNAMIC_DISPATCH(exponential)(x, y);
}

void CpuDevice::normal_probability(std::span<const float> x, std::span<float> y) {
  HWY_DYNAMIC_DISPATCH(normal_probability)(x, y);
}

void CpuDevice::squash(std::span<const float> x, std::span<float> y, std::span<float> log_slope) {
  HWY_DYNAMIC_DISPATCH(squash)(x, y, log_slope);
}

void CpuDevice::gaussian_noise(std::uint64_t key, std::span<float> noise) {
  // The key is where a counter starts, so unhashed neighbours would give one sequence, shifted.
  HWY_DYNAMIC_DISPATCH(gaussian_noise)(Random(key).bits(), noise);
}

bool all_finite(std::span<const float> values) { return HWY_DYNAMIC_DISPATCH(all_finite)(values); }

}  // namespace alula
#endif
