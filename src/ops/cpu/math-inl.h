// Activations and their slopes on one vector. All are accurate to about 2e-7, absolutely.

#if defined(ALULA_CPU_MATH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef ALULA_CPU_MATH_INL_H
#undef ALULA_CPU_MATH_INL_H
#else
#define ALULA_CPU_MATH_INL_H
#endif

#include <hwy/contrib/math/math-inl.h>

#include "core/activation.h"
#include "ops/cpu/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace alula::HWY_NAMESPACE {

/// c0 + x (c1 + x (c2 + …))
template <class... Rest>
HWY_INLINE Vec polynomial(Vec x, float first, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return splat(first);
  } else {
    return hn::MulAdd(polynomial(x, rest...), x, splat(first));
  }
}

/// Unlike Min and Max, which differ between CPUs, this always passes a NaN on.
HWY_INLINE Vec clamp(Vec x, float low, float high) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  return hn::Min(splat(high), hn::Max(splat(low), x));  // x86 returns the second operand
#else
  const Vec raised = hn::IfThenElse(hn::Lt(x, splat(low)), splat(low), x);
  return hn::IfThenElse(hn::Gt(x, splat(high)), splat(high), raised);
#endif
}

/// e^x = 2^n e^r, with x clamped to ±87. Half the instructions of Highway's, which has to cover
/// denormal results; gates and activations spend most of their time here.
HWY_INLINE Vec exp(Vec unclamped) {
  constexpr float kRounder = 0x1.8p23F + 127;  // leaves n + 127 in a sum's lowest bits
  const Vec x = clamp(unclamped, -87, 87);
  const Vec shifted = hn::MulAdd(x, splat(1.44269504F), splat(kRounder));
  const Vec n = hn::Sub(shifted, splat(kRounder));
  const Vec r = hn::MulAdd(n, splat(2.12194440e-4F), hn::NegMulAdd(n, splat(0.693359375F), x));
  const hn::RebindToUnsigned<Floats> bits;
  const Vec power = hn::BitCast(Floats(), hn::ShiftLeft<23>(hn::BitCast(bits, shifted)));
  return hn::Mul(power, polynomial(r, 1.0F, 1.0F, 0.49999994F, 0.166665211F, 0.0416683890F,
                                   0.00836871006F, 0.00138146128F));
}

HWY_INLINE Vec sigmoid(Vec x) { return hn::Div(splat(1), hn::Add(splat(1), exp(hn::Neg(x)))); }

HWY_INLINE Vec tanh(Vec x) {
  const Vec e = exp(hn::Add(x, x));
  return hn::Div(hn::Sub(e, splat(1)), hn::Add(e, splat(1)));
}

/// Φ(x), by Abramowitz and Stegun's 7.1.26.
HWY_INLINE Vec normal_cdf(Vec x) {
  const Vec t = hn::Div(splat(1), hn::MulAdd(hn::Abs(x), splat(0.231641888F), splat(1)));
  const Vec series =
      polynomial(t, 0.0F, 0.127414796F, -0.142248368F, 0.710706871F, -0.726576014F, 0.530702715F);
  const Vec tail = hn::Mul(series, exp(hn::Mul(hn::Mul(x, x), splat(-0.5F))));
  return hn::IfThenElse(hn::Lt(x, zeros()), tail, hn::Sub(splat(1), tail));
}

template <Activation kKind>
HWY_INLINE Vec activation(Vec x) {
  if constexpr (kKind == Activation::kRelu) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
    return hn::Max(zeros(), x);
#else
    return hn::IfThenZeroElse(hn::Lt(x, zeros()), x);  // passes a NaN on, as in clamp
#endif
  } else if constexpr (kKind == Activation::kTanh) {
    return tanh(x);
  } else if constexpr (kKind == Activation::kFastTanh) {
    const Vec c = clamp(x, -3, 3);
    const Vec square = hn::Mul(c, c);
    return hn::Div(hn::Mul(c, hn::Add(square, splat(27))), polynomial(square, 27.0F, 9.0F));
  } else if constexpr (kKind == Activation::kElu) {
    return hn::IfThenElse(hn::Gt(x, zeros()), x, hn::Sub(exp(x), splat(1)));
  } else if constexpr (kKind == Activation::kGelu) {
    return hn::Mul(x, normal_cdf(x));
  } else {
    return x;
  }
}

/// gradient · f′, where `saved` is f's input or output as slope_needs_input says.
template <Activation kKind>
HWY_INLINE Vec through_slope(Vec gradient, Vec saved) {
  if constexpr (kKind == Activation::kRelu) {
    return hn::IfThenElseZero(hn::Gt(saved, zeros()), gradient);
  } else if constexpr (kKind == Activation::kTanh) {  // 1 − y²
    return hn::Mul(gradient, hn::NegMulAdd(saved, saved, splat(1)));
  } else if constexpr (kKind == Activation::kFastTanh) {  // ((9 − x²) / (9 + 3 x²))²
    const Vec square = hn::Min(hn::Mul(saved, saved), splat(9));
    const Vec root = hn::Div(hn::Sub(splat(9), square), polynomial(square, 9.0F, 3.0F));
    return hn::Mul(gradient, hn::Mul(root, root));
  } else if constexpr (kKind == Activation::kElu) {  // min(y + 1, 1)
    return hn::Mul(gradient, hn::Min(hn::Add(saved, splat(1)), splat(1)));
  } else if constexpr (kKind == Activation::kGelu) {  // Φ(x) + x φ(x)
    const Vec bell = exp(hn::Mul(hn::Mul(saved, saved), splat(-0.5F)));
    const Vec slope = hn::MulAdd(hn::Mul(saved, splat(0.398942280F)), bell, normal_cdf(saved));
    return hn::Mul(gradient, slope);
  } else {
    return gradient;
  }
}

}  // namespace alula::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
