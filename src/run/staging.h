#pragma once

#include "experience/transition.h"
#include "policy/backend.h"

namespace alula {

/// Shows the host's data to a device: as it is where they share memory, and otherwise as a copy.
class Staging {
 public:
  /// With room for one step of that problem.
  Staging(const Backend& backend, const Problem& problem) : device_(*backend.device) {
    if (device_.shares_memory()) return;
    const std::size_t floats = 3 * problem.actor_observation + 3 * problem.critic_observation +
                               8 * problem.agents * problem.action + 4 +
                               problem.goals.hindsight_size();
    size_ = sizeof(float) * floats * problem.actor_rows() + 64 * kCacheLine;
    block_ = backend.allocate(size_);
  }

  /// Earlier copies end here.
  void begin() {
    if (block_) arena_ = Arena({block_.get(), size_});
  }

  template <class T>
  std::span<T> send(std::span<T> values) {
    if (!block_ || values.empty()) return values;
    const auto copy = arena_.array<std::remove_const_t<T>>(values.size());
    assert(arena_.fits());
    device_.upload(values.data(), values.size_bytes(), copy.data());
    return copy;
  }

  template <class T>
  MatrixView<T> send(MatrixView<T> values) {
    return {send(values.flat()).data(), values.rows, values.cols};
  }

  ObservationBatch send(const ObservationBatch& batch) {
    return {send(batch.observation), send(batch.previous_action), send(batch.starts)};
  }

  /// Brings back what the device wrote into a matrix that was sent.
  void fetch(ConstMatrix sent, Matrix values) {
    if (block_) device_.download(sent.data, values.flat().size_bytes(), values.data);
  }

 private:
  Device& device_;
  std::size_t size_ = 0;
  Bytes block_;
  Arena arena_;
};

}  // namespace alula
