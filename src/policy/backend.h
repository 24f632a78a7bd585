#pragma once

#include <cstddef>
#include <functional>
#include <memory>

#include "ops/backend.h"

namespace alula {

/// A large block takes up memory only as it is written. Throws std::bad_alloc.
Bytes allocate_zeroed(std::size_t size);

/// The Highway back end, on the threads of the caller's ThreadPool::Scope.
Device& cpu_device();

inline Backend cpu_backend() { return {&cpu_device(), allocate_zeroed}; }

/// Owns the blocks behind Resources. Build something once to measure it, and then again to use it.
class Allocation {
 public:
  explicit Allocation(std::size_t object_bytes, Backend backend = cpu_backend())
      : backend_(std::move(backend)),
        objects_(allocate_zeroed(object_bytes)),
        object_bytes_(object_bytes) {}

  /// Those before `allocate` only measure. Each call starts the blocks anew.
  Resources resources() const {
    return {*backend_.device, Arena({objects_.get(), object_bytes_}), Arena(memory())};
  }

  void allocate(const Arena& measured) {
    memory_bytes_ = static_cast<std::size_t>(measured.bytes_needed());
    memory_ = backend_.allocate(memory_bytes_);
  }

  /// Both steps, for what cannot be too large.
  template <class T, class... Arguments>
  T build(const Arguments&... arguments) {
    Resources measuring = resources();
    [[maybe_unused]] const T measured(arguments..., measuring);
    allocate(measuring.memory);
    Resources allocated = resources();
    return T(arguments..., allocated);
  }

  std::span<std::byte> memory() const { return {memory_.get(), memory_bytes_}; }

 private:
  Backend backend_;
  Bytes objects_;
  std::size_t object_bytes_;
  Bytes memory_;
  std::size_t memory_bytes_ = 0;
};

}  // namespace alula
