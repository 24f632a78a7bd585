#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <new>
#include <span>
#include <type_traits>
#include <utility>

#include "core/matrix.h"

namespace alula {

inline constexpr std::size_t kCacheLine = 64;

/// Rows are counted in ints. A learner with more is measured, but must not be run.
inline constexpr int kMostRows = 1 << 30;

/// a · b rows, or just too many.
constexpr int rows_of(double a, double b) {
  return static_cast<int>(std::min<double>(a * b, kMostRows + 1));
}

/// Hands out pieces of one zeroed block, and never takes any back. What does not fit is empty but
/// still counted, so building something on an arena without a block measures it.
class Arena {
 public:
  /// What memory is for, so that a run that needs too much can be told which keys to lower.
  enum Use { kNetworks, kBatches, kEnvironments, kReplay, kRollout, kUseCount };

  struct Need {
    double bytes = 0;
    double most_rows = 0;
  };

  Arena() = default;
  explicit Arena(std::span<std::byte> zeroed)
      : block_(zeroed), next_(-reinterpret_cast<std::uintptr_t>(zeroed.data()) % kCacheLine) {}

  /// Charges all that follows to `use`.
  Arena& charge(Use use) {
    use_ = use;
    return *this;
  }

  template <class T>
  std::span<T> array(std::size_t count) {
    static_assert(std::is_trivially_destructible_v<T>, "an arena runs no destructor");
    void* first = take(static_cast<double>(count) * sizeof(T));
    return {static_cast<T*>(first), first == nullptr ? 0 : count};
  }

  template <class T>
  T* one() {
    return array<T>(1).data();
  }

  Matrix matrix(double rows, int cols) {
    needs_[use_].most_rows = std::max(needs_[use_].most_rows, rows);
    return {static_cast<float*>(take(rows * cols * sizeof(float))), rows_of(rows, 1), cols};
  }

  /// Constructs an object, in an arena that the host can write. Null if it does not fit.
  template <class T, class... Arguments>
  T* make(Arguments&&... arguments) {
    T* place = one<T>();
    return place == nullptr ? nullptr : new (place) T(std::forward<Arguments>(arguments)...);
  }

  bool fits() const { return fits_; }
  const std::array<Need, kUseCount>& needs() const { return needs_; }

  /// The size of a block, however aligned, that holds all that was asked for.
  double bytes_needed() const {
    double bytes = kCacheLine;
    for (const Need& need : needs_) bytes += need.bytes;
    return bytes;
  }

 private:
  /// Pieces share no cache line. One more is left between them, since neighbours whose size is a
  /// power of two would fall into the same sets of the cache.
  void* take(double bytes) {
    if (bytes == 0) return nullptr;
    constexpr double kBeyondAnyMachine = 0x1p52;
    const auto whole = static_cast<std::uint64_t>(std::min(bytes, kBeyondAnyMachine));
    const std::uint64_t size = (whole + 2 * kCacheLine - 1) / kCacheLine * kCacheLine;
    needs_[use_].bytes += std::max(bytes, static_cast<double>(size));
    fits_ = fits_ && next_ + size <= block_.size();
    return fits_ ? block_.data() + std::exchange(next_, next_ + size) : nullptr;
  }

  std::span<std::byte> block_;
  std::size_t next_ = 0;
  bool fits_ = true;
  Use use_ = kNetworks;
  std::array<Need, kUseCount> needs_{};
};

}  // namespace alula
