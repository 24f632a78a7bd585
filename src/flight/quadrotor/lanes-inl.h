// Vector maths for the quadrotor: each lane is one vehicle. Compiled once per SIMD target.
#if defined(ALULA_QUADROTOR_LANES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef ALULA_QUADROTOR_LANES_INL_H
#undef ALULA_QUADROTOR_LANES_INL_H
#else
#define ALULA_QUADROTOR_LANES_INL_H
#endif

#include <hwy/highway.h>

#include "flight/quadrotor/fleet.h"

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

HWY_INLINE V3 times(const Matrix3& m, bool is_diagonal, const V3& a) {
  if (is_diagonal) return {all(m[0][0]) * a.x, all(m[1][1]) * a.y, all(m[2][2]) * a.z};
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

  /// Box-Muller on one hash per pair, from `channel` on: 20 bits give the radius (out to 5.4
  /// sigma), 10 an angle within a quadrant and 2 the signs. The pairs go through each stage
  /// together, because one pair alone is a long chain of dependent instructions.
  template <std::uint32_t kPairs>
  HWY_INLINE std::array<V, 2 * kPairs> draw(std::uint32_t channel) const {
    std::array<Word, kPairs> bits;
    std::array<V, kPairs> radii;
    std::array<V, 2 * kPairs> normals;
    HWY_UNROLL(5)
    for (std::uint32_t k = 0; k < kPairs; ++k) {
      bits[k] = mix(base_ + hn::Set(Words(), (channel + k) * kGolden));
    }
    HWY_UNROLL(5)
    for (std::uint32_t k = 0; k < kPairs; ++k) {
      radii[k] = hn::Sqrt(minus_log(centred(hn::ShiftRight<12>(bits[k]), 0x1p-20F)));
    }
    HWY_UNROLL(5)
    for (std::uint32_t k = 0; k < kPairs; ++k) {
      // (cos x - sin x, cos x + sin x) is the point at 45° + x, times the missing root of 2.
      const V share = centred(hn::And(bits[k], hn::Set(Words(), 0x3FFU)), 0x1p-10F);
      const V x = hn::MulSub(share, all(1.5707963F), all(0.7853982F));
      const V xx = x * x;
      const V sin = x * hn::MulAdd(hn::MulAdd(xx, all(1.0F / 120), all(-1.0F / 6)), xx, all(1));
      const V cos = hn::MulAdd(hn::MulAdd(xx, all(1.0F / 24), all(-0.5F)), xx, all(1));
      normals[2 * k] = with_sign(radii[k] * (cos - sin), hn::ShiftLeft<20>(bits[k]));
      normals[2 * k + 1] = with_sign(radii[k] * (cos + sin), hn::ShiftLeft<21>(bits[k]));
    }
    return normals;
  }

  /// Takes this channel and the next.
  HWY_INLINE V3 triple(std::uint32_t channel) const {
    const std::array<V, 4> normals = draw<2>(channel);
    return {normals[0], normals[1], normals[2]};
  }

 private:
  static constexpr std::uint32_t kGolden = 0x9e3779b9U;

  static HWY_INLINE V with_sign(V size, Word top_bit) {
    return hn::CopySignToAbs(size, hn::BitCast(Floats(), top_bit));
  }

  /// To four digits, for 0 < u < 1: u = 2^e (1 - t) with |t| <= 1/3, and a Taylor series in t.
  static HWY_INLINE V minus_log(V u) {
    const auto bits = hn::BitCast(Ints(), u);
    const auto e = hn::ShiftRight<23>(bits - hn::BitCast(Ints(), all(2.0F / 3)));
    const V t = all(1) - hn::BitCast(Floats(), bits - hn::ShiftLeft<23>(e));
    V series = all(1.0F / 6);
    for (const float c : {0.2F, 0.25F, 1.0F / 3, 0.5F, 1.0F})
      series = hn::MulAdd(series, t, all(c));
    return hn::MulSub(series, t, hn::ConvertTo(Floats(), e) * all(0.6931472F));
  }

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

#if HWY_TARGET != HWY_SCALAR
/// Stores each group of four lanes, `stride` floats after the one before.
template <class Tag>
HWY_INLINE void store_fours(Tag tag, hn::Vec<Tag> value, float* to, std::size_t stride) {
  if constexpr (hn::MaxLanes(Tag()) == 4) {
    hn::StoreU(value, tag, to);
  } else {
    const hn::Half<Tag> half;
    store_fours(half, hn::LowerHalf(half, value), to, stride);
    store_fours(half, hn::UpperHalf(half, value), to + hn::MaxLanes(half) / 4 * stride, stride);
  }
}

/// Transposes four slots into four columns of each lane's row.
HWY_INLINE void write_tile(const Slots& slots, int slot, float* rows, std::size_t row_size) {
  const Floats d;
  const V even_low = hn::InterleaveLower(d, slots.get(slot), slots.get(slot + 2));
  const V odd_low = hn::InterleaveLower(d, slots.get(slot + 1), slots.get(slot + 3));
  const V even_high = hn::InterleaveUpper(d, slots.get(slot), slots.get(slot + 2));
  const V odd_high = hn::InterleaveUpper(d, slots.get(slot + 1), slots.get(slot + 3));
  float* tile = rows + slot;
  store_fours(d, hn::InterleaveLower(d, even_low, odd_low), tile, 4 * row_size);
  store_fours(d, hn::InterleaveUpper(d, even_low, odd_low), tile + row_size, 4 * row_size);
  store_fours(d, hn::InterleaveLower(d, even_high, odd_high), tile + 2 * row_size, 4 * row_size);
  store_fours(d, hn::InterleaveUpper(d, even_high, odd_high), tile + 3 * row_size, 4 * row_size);
}
#endif

/// Writes slots [0, width) of the first `lanes` lanes as one row per lane. `width` is at least 4.
HWY_INLINE void write_rows(const Slots& slots, int width, std::size_t lanes, float* rows) {
  const auto row_size = static_cast<std::size_t>(width);
#if HWY_TARGET != HWY_SCALAR
  if (lanes == kLanes) {
    for (int slot = 0; slot + 4 < width; slot += 4) write_tile(slots, slot, rows, row_size);
    write_tile(slots, width - 4, rows, row_size);  // may overlap its neighbour
    return;
  }
#endif
  for (std::size_t lane = 0; lane < lanes; ++lane) {
    for (int slot = 0; slot < width; ++slot) rows[lane * row_size + slot] = slots.at(slot)[lane];
  }
}

/// The reverse of write_rows.
HWY_INLINE void read_rows(const float* rows, int width, std::size_t lanes, const Slots& slots) {
  if (width == 4 && lanes == kLanes) {
    V3 first;
    V last;
    hn::LoadInterleaved4(Floats(), rows, first.x, first.y, first.z, last);
    slots.set(0, first);
    slots.set(3, last);
    return;
  }
  for (std::size_t lane = 0; lane < lanes; ++lane) {
    for (int slot = 0; slot < width; ++slot) slots.at(slot)[lane] = *rows++;
  }
}

}  // namespace alula::HWY_NAMESPACE::quadrotor
HWY_AFTER_NAMESPACE();

#endif
