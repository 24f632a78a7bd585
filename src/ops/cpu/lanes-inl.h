// What all kernels share: the vector type, and loops over arrays of any length.

#if defined(ALULA_CPU_LANES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef ALULA_CPU_LANES_INL_H
#undef ALULA_CPU_LANES_INL_H
#else
#define ALULA_CPU_LANES_INL_H
#endif

#include <hwy/highway.h>

#include <cstddef>
#include <cstdint>

HWY_BEFORE_NAMESPACE();
namespace alula::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::ScalableTag<float>;
using Vec = hn::Vec<Floats>;
inline constexpr int kLanes = static_cast<int>(hn::MaxLanes(Floats()));

HWY_INLINE Vec splat(float value) { return hn::Set(Floats(), value); }
HWY_INLINE Vec zeros() { return hn::Zero(Floats()); }
HWY_INLINE float sum_lanes(Vec v) { return hn::GetLane(hn::SumOfLanes(Floats(), v)); }

/// Moves all lanes of a vector.
struct AllLanes {
  HWY_INLINE static Vec load(const float* from) { return hn::LoadU(Floats(), from); }
  HWY_INLINE static void store(Vec v, float* to) { hn::StoreU(v, Floats(), to); }
  HWY_INLINE static Vec zero_rest(Vec v) { return v; }
};

/// Moves the first lanes, touches no memory after them, and loads zeros in the rest.
struct FirstLanes {
  std::size_t count;

  /// AMD does not promise that AVX2's masked-off lanes cannot fault, so they stay within a page.
  HWY_INLINE static bool can_mask([[maybe_unused]] const float* first) {
#if HWY_ARCH_X86 && HWY_TARGET == HWY_AVX2
    constexpr std::uintptr_t kPage = 4096;
    return reinterpret_cast<std::uintptr_t>(first) % kPage <= kPage - sizeof(Vec);
#else
    return HWY_ARCH_X86 && kLanes == 16;
#endif
  }

  HWY_INLINE Vec load(const float* from) const {
    if (HWY_LIKELY(can_mask(from))) {
      return hn::MaskedLoad(hn::FirstN(Floats(), count), Floats(), from);
    }
    float lanes[kLanes] = {};
    for (std::size_t i = 0; i < count && i < kLanes; ++i) lanes[i] = from[i];
    return AllLanes::load(lanes);
  }

  HWY_INLINE void store(Vec v, float* to) const {
    if (HWY_LIKELY(can_mask(to)))
      return hn::BlendedStore(v, hn::FirstN(Floats(), count), Floats(), to);
    float lanes[kLanes];
    AllLanes::store(v, lanes);
    for (std::size_t i = 0; i < count && i < kLanes; ++i) to[i] = lanes[i];
  }

  HWY_INLINE Vec zero_rest(Vec v) const {
    return hn::IfThenElseZero(hn::FirstN(Floats(), count), v);
  }
};

/// Calls body(offset, lanes) for each vector of an array; `lanes` loads and stores just its part.
template <class Body>
HWY_INLINE void for_each_vector(std::size_t count, const Body& body) {
  std::size_t i = 0;
  for (; i + kLanes <= count; i += kLanes) body(i, AllLanes());
  if (i < count) body(i, FirstLanes{count - i});
}

}  // namespace alula::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
