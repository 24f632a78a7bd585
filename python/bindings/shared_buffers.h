#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "alula/env.h"
#include "bindings.h"

namespace alula::python {

/// The NumPy arrays of an alula._buffers.Buffers, through which each language sees the other's Env.
class SharedBuffers {
 public:
  /// Throws ConfigError unless the arrays have the sizes of `count` instances of `spec`.
  SharedBuffers(nb::handle buffers, const EnvSpec& spec, int count);

  std::span<float> actions() const { return actions_; }
  std::span<float> own_reward() const { return own_reward_; }
  const EnvOutput& output() const { return output_; }

  /// Sets the flags as an Env expects to find them.
  void clear_flags() const;

 private:
  template <class T>
  std::span<T> view(nb::handle buffers, const char* name, std::size_t size);

  std::vector<nb::ndarray<>> owners_;
  std::span<float> actions_;
  std::span<float> own_reward_;
  EnvOutput output_;
};

}  // namespace alula::python
