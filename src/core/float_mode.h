#pragma once

#include <cstdint>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace alula {

/// Sets this thread's floating-point control word while it lives.
class FloatMode {
 public:
  explicit FloatMode(std::uint64_t mode) : outer_(current()), is_changed_(mode != outer_) {
    if (is_changed_) set(mode);
  }
  ~FloatMode() {
    if (is_changed_) set(outer_);
  }
  FloatMode(const FloatMode&) = delete;
  FloatMode& operator=(const FloatMode&) = delete;

  /// Denormal numbers, which Adam's moments decay into, cost a hundred cycles each on many CPUs.
  /// Users' code must never run in this mode.
  static FloatMode flush_to_zero() { return FloatMode(current() | kFlushToZero); }

#if defined(__x86_64__)
  static std::uint64_t current() { return _mm_getcsr(); }

 private:
  static constexpr std::uint64_t kFlushToZero = 0x8040;  // MXCSR's FTZ and DAZ
  static void set(std::uint64_t mode) { _mm_setcsr(static_cast<unsigned>(mode)); }
#elif defined(__aarch64__)
  static std::uint64_t current() {
    std::uint64_t mode = 0;
    __asm__ __volatile__("mrs %0, fpcr" : "=r"(mode));
    return mode;
  }

 private:
  static constexpr std::uint64_t kFlushToZero = 1U << 24U;  // FPCR's FZ
  static void set(std::uint64_t mode) { __asm__ __volatile__("msr fpcr, %0" : : "r"(mode)); }
#else
  static std::uint64_t current() { return 0; }

 private:
  static constexpr std::uint64_t kFlushToZero = 0;
  static void set(std::uint64_t /*mode*/) {}
#endif

  std::uint64_t outer_;
  bool is_changed_;
};

}  // namespace alula
