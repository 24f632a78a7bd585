// Vector maths for the quadrotor: each lane is one vehicle. Compiled once per SIMD target.
#if defined(ALULA_QUADROTOR_LANES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef ALULA_QUADROTOR_LANES_INL_H
#undef ALULA_QUADROTOR_LANES_INL_H
#else
#define ALULA_QUADROTOR_LANES_INL_H
#endif

#include <hwy/highway.h>
// After highway.h, which it needs.
#include <hwy/contrib/math/math-inl.h>

#include "tasks/quadrotor/fleet.h"

HWY_BEFORE_NAMESPACE();
namespace alula::HWY_NAMESPACE::quadrotor {

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::CappedTag<float, Fleet::kMaxLanes>;
using Ints = hn::RebindToSigned<Floats>;
using Words = hn::RebindToUnsigned<Floats>;
using V = hn::Vec<Floats>;
using Mask = hn::Mask<Floats>;
using Word = hn::Vec<Words>;
constexpr std::size_t kLanes = hn::MaxLanes(Floats());

HWY_INLINE V all(float value) { return hn::Set(Floats(), value); }

struct V3 {
  V x, y, z;
};

struct Quaternion {
  V w;
  V3 v;
};

HWY_INLINE V3 operator+(const V3& a, const V3& b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
HWY_INLINE V3 operator-(const V3& a, const V3& b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
HWY_INLINE V3 scaled(V s, const V3& a) { return {s * a.x, s * a.y, s * a.z}; }

/// s a + b
HWY_INLINE V3 mul_add(V s, const V3& a, const V3& b) {
  return {hn::MulAdd(s, a.x, b.x), hn::MulAdd(s, a.y, b.y), hn::MulAdd(s, a.z, b.z)};
}

HWY_INLINE V dot(const V3& a, const V3& b) {
  return hn::MulAdd(a.x, b.x, hn::MulAdd(a.y, b.y, a.z * b.z));
}

HWY_INLINE V3 cross(const V3& a, const V3& b) {
  return {hn::MulSub(a.y, b.z, a.z * b.y), hn::MulSub(a.z, b.x, a.x * b.z),
          hn::MulSub(a.x, b.y, a.y * b.x)};
}

HWY_INLINE V length(const V3& a) { return hn::Sqrt(dot(a, a)); }

/// False for NaN too.
HWY_INLINE Mask is_within(const V3& a, float limit) {
  return hn::And(hn::And(hn::Abs(a.x) <= all(limit), hn::Abs(a.y) <= all(limit)),
                 hn::Abs(a.z) <= all(limit));
}

HWY_INLINE V3 all(const std::array<float, 3>& a) { return {all(a[0]), all(a[1]), all(a[2])}; }

HWY_INLINE V3 times(const Matrix3& m, const V3& a) {
  return {dot(all(m[0]), a), dot(all(m[1]), a), dot(all(m[2]), a)};
}

/// q ⊗ (0, a)
HWY_INLINE Quaternion times(const Quaternion& q, const V3& a) {
  return {hn::Neg(dot(q.v, a)), mul_add(q.w, a, cross(q.v, a))};
}

HWY_INLINE Quaternion mul_add(V s, const Quaternion& a, const Quaternion& b) {
  return {hn::MulAdd(s, a.w, b.w), mul_add(s, a.v, b.v)};
}

HWY_INLINE Quaternion normalized(const Quaternion& q) {
  const V scale = all(1) / hn::Sqrt(hn::MulAdd(q.w, q.w, dot(q.v, q.v)));
  return {scale * q.w, scaled(scale, q.v)};
}

struct Direction {
  V cos, sin;
};

/// The point on the unit circle at that many turns, for |turns| <= 1/2. Taylor series give the
/// half angle's, which is then doubled.
HWY_INLINE Direction direction(V turns) {
  const V x = turns * all(3.14159265F);
  const V xx = x * x;
  V sin = all(-1.0F / 39916800);
  for (const float c : {1.0F / 362880, -1.0F / 5040, 1.0F / 120, -1.0F / 6, 1.0F}) {
    sin = hn::MulAdd(sin, xx, all(c));
  }
  V cos = all(1.0F / 479001600);
  for (const float c : {-1.0F / 3628800, 1.0F / 40320, -1.0F / 720, 1.0F / 24, -0.5F, 1.0F}) {
    cos = hn::MulAdd(cos, xx, all(c));
  }
  sin = sin * x;
  return {hn::MulSub(cos, cos, sin * sin), (sin + sin) * cos};
}

/// Standard normal numbers that depend only on a lane's keys, its step and the channel asked for.
class Noise {
 public:
  HWY_INLINE Noise(Word first_key, Word second_key, Word step)
      : base_(hn::Xor(mix(first_key + step * hn::Set(Words(), kGolden)), second_key)) {}

  /// Box-Muller, with 20 bits of a hash for the radius (out to 5.4 sigma) and 12 for the angle.
  HWY_INLINE Direction pair(std::uint32_t channel) const {
    const Word bits = mix(base_ + hn::Set(Words(), channel * kGolden));
    const V uniform = centred(hn::ShiftRight<12>(bits), 0x1p-20F);
    const V radius = hn::Sqrt(all(-2) * hn::Log(Floats(), uniform));
    const Word low_bits = hn::And(bits, hn::Set(Words(), 0xFFFU));
    const Direction unit = direction(centred(low_bits, 0x1p-12F) - all(0.5F));
    return {radius * unit.cos, radius * unit.sin};
  }

  /// Takes this channel and the next.
  HWY_INLINE V3 triple(std::uint32_t channel) const {
    const Direction first = pair(channel);
    return {first.cos, first.sin, pair(channel + 1).cos};
  }

 private:
  static constexpr std::uint32_t kGolden = 0x9e3779b9U;

  // MurmurHash3's finaliser.
  static HWY_INLINE Word mix(Word x) {
    x = hn::Xor(x, hn::ShiftRight<16>(x)) * hn::Set(Words(), 0x85ebca6bU);
    x = hn::Xor(x, hn::ShiftRight<13>(x)) * hn::Set(Words(), 0xc2b2ae35U);
    return hn::Xor(x, hn::ShiftRight<16>(x));
  }

  static HWY_INLINE V centred(Word cell, float width) {
    return hn::MulAdd(hn::ConvertTo(Floats(), hn::BitCast(Ints(), cell)), all(width),
                      all(width / 2));
  }

  Word base_;
};

/// Vectors in numbered slots, `stride` floats apart.
struct Slots {
  float* data;
  std::size_t stride;

  HWY_INLINE float* at(int slot) const { return data + static_cast<std::size_t>(slot) * stride; }
  HWY_INLINE V get(int slot) const { return hn::Load(Floats(), at(slot)); }
  HWY_INLINE V3 get3(int slot) const { return {get(slot), get(slot + 1), get(slot + 2)}; }
  HWY_INLINE void set(int slot, V value) const { hn::Store(value, Floats(), at(slot)); }
  HWY_INLINE void set(int slot, const V3& value) const {
    set(slot, value.x);
    set(slot + 1, value.y);
    set(slot + 2, value.z);
  }
};

/// Writes slots [0, width) of the first `lanes` lanes as one row per lane. `width` is at least 4.
HWY_INLINE void write_rows(const Slots& slots, int width, std::size_t lanes, float* rows) {
  const auto row_size = static_cast<std::size_t>(width);
  std::size_t lane = 0;
#if HWY_TARGET != HWY_SCALAR
  const hn::FixedTag<float, 4> four;
  for (; lane + 4 <= lanes; lane += 4) {
    for (int next = 0; next < width; next += 4) {
      const int slot = HWY_MIN(next, width - 4);  // the last tile overlaps its neighbour
      const auto a = hn::Load(four, slots.at(slot) + lane);
      const auto b = hn::Load(four, slots.at(slot + 1) + lane);
      const auto c = hn::Load(four, slots.at(slot + 2) + lane);
      const auto e = hn::Load(four, slots.at(slot + 3) + lane);
      const auto ac_low = hn::InterleaveLower(four, a, c);
      const auto be_low = hn::InterleaveLower(four, b, e);
      const auto ac_high = hn::InterleaveUpper(four, a, c);
      const auto be_high = hn::InterleaveUpper(four, b, e);
      float* tile = rows + lane * row_size + slot;
      hn::StoreU(hn::InterleaveLower(four, ac_low, be_low), four, tile);
      hn::StoreU(hn::InterleaveUpper(four, ac_low, be_low), four, tile + row_size);
      hn::StoreU(hn::InterleaveLower(four, ac_high, be_high), four, tile + 2 * row_size);
      hn::StoreU(hn::InterleaveUpper(four, ac_high, be_high), four, tile + 3 * row_size);
    }
  }
#endif
  for (; lane < lanes; ++lane) {
    for (int slot = 0; slot < width; ++slot) rows[lane * row_size + slot] = slots.at(slot)[lane];
  }
}

}  // namespace alula::HWY_NAMESPACE::quadrotor
HWY_AFTER_NAMESPACE();

#endif
