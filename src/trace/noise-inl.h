// Standard normal numbers that depend only on a lane's keys, its step and a channel. Box and
// Muller's method takes one hash per pair: 20 bits give the radius (out to 5.4 sigma), 10 an angle
// within a quadrant and 2 the signs. Integers travel as the bits of floats.

#if defined(ALULA_TRACE_NOISE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef ALULA_TRACE_NOISE_INL_H
#undef ALULA_TRACE_NOISE_INL_H
#else
#define ALULA_TRACE_NOISE_INL_H
#endif

#include "ops/cpu/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace alula::HWY_NAMESPACE::noise {

using Ints = hn::RebindToSigned<Floats>;
using Words = hn::RebindToUnsigned<Floats>;
using Word = hn::Vec<Words>;

constexpr std::uint32_t kGolden = 0x9e3779b9U;

HWY_INLINE Word word(Vec bits) { return hn::BitCast(Words(), bits); }
HWY_INLINE Word word(std::uint32_t value) { return hn::Set(Words(), value); }
HWY_INLINE Vec bits(Word value) { return hn::BitCast(Floats(), value); }
HWY_INLINE Vec to_float(Word value) { return hn::ConvertTo(Floats(), hn::BitCast(Ints(), value)); }

// MurmurHash3's finaliser.
HWY_INLINE Word mix(Word x) {
  x = hn::Xor(x, hn::ShiftRight<16>(x)) * word(0x85ebca6bU);
  x = hn::Xor(x, hn::ShiftRight<13>(x)) * word(0xc2b2ae35U);
  return hn::Xor(x, hn::ShiftRight<16>(x));
}

HWY_INLINE Vec seed(Vec first_key, Vec second_key, Vec step) {
  return bits(hn::Xor(mix(word(first_key) + word(step) * word(kGolden)), word(second_key)));
}

HWY_INLINE Vec hash(Vec seed, std::uint32_t channel) {
  return bits(mix(word(seed) + word(channel * kGolden)));
}

HWY_INLINE Vec centred(Word cell, float width) {
  return hn::MulAdd(to_float(cell), splat(width), splat(width / 2));
}

/// √(−log u), to four digits: u = 2^e (1 − t) with |t| ≤ 1/3, and a Taylor series in t.
HWY_INLINE Vec radius(Vec hash) {
  const auto u = hn::BitCast(Ints(), centred(hn::ShiftRight<12>(word(hash)), 0x1p-20F));
  const auto e = hn::ShiftRight<23>(u - hn::BitCast(Ints(), splat(2.0F / 3)));
  const Vec t = splat(1) - hn::BitCast(Floats(), u - hn::ShiftLeft<23>(e));
  const Vec series = polynomial(t, 1.0F, 0.5F, 1.0F / 3, 0.25F, 0.2F, 1.0F / 6);
  return hn::Sqrt(hn::MulSub(series, t, hn::ConvertTo(Floats(), e) * splat(0.6931472F)));
}

/// (cos x − sin x, cos x + sin x) is the point at 45° + x, times the root of 2 that `radius` lacks.
HWY_INLINE Vec wave(Vec hash, float side) {
  const Vec share = centred(hn::And(word(hash), word(0x3FFU)), 0x1p-10F);
  const Vec x = hn::MulSub(share, splat(1.5707963F), splat(0.7853982F));
  const Vec sin = x * polynomial(x * x, 1.0F, -1.0F / 6, 1.0F / 120);
  const Vec cos = polynomial(x * x, 1.0F, -0.5F, 1.0F / 24);
  return hn::CopySignToAbs(hn::MulAdd(splat(side), sin, cos),
                           bits(hn::ShiftLeftSame(word(hash), side < 0 ? 20 : 21)));
}

}  // namespace alula::HWY_NAMESPACE::noise
HWY_AFTER_NAMESPACE();

#endif
