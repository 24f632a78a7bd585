#pragma once

#include <map>
#include <mutex>
#include <unordered_map>

#include "ops/cuda/cuda.h"
#include "ops/cuda/queue.h"
#include "ops/cuda/runtime.h"

namespace alula::cuda {

/// Hands queues to the thread's current GPU, and does not wait for them to be done.
class Sender {
 public:
  static constexpr int kLanes = 4;

  Sender();

  /// Launch by launch, for a queue of one lane.
  void send(const Queue& queue);

  /// As one graph, which is captured the first time that those steps come.
  void send_as_graph(const Queue& queue);

  /// All that was sent is in this stream.
  cudaStream_t stream() const { return lanes_.front().stream.get(); }

  /// Hold it to free or destroy, which waits for the whole GPU and would break another's capture.
  static inline std::mutex capturing;

  Traffic traffic;

 private:
  /// With a handle and workspace for each stream, cuBLAS repeats its results.
  struct Lane {
    Lane();

    Stream stream;
    Event reached;
    Memory workspace;
    Blas blas;
  };

  struct Outbox {
    Event is_free = created<Event>(cudaEventCreateWithFlags, cudaEventDisableTiming);
    PinnedMemory memory;
  };

  void send_captures(const Queue& queue);
  void make_room(std::size_t capture_bytes, std::size_t scratch_bytes);
  Executable capture(const Queue& queue);
  void issue(const Queue& queue);
  void issue(const Queue::Launch& launch, const Lane& lane);
  static void issue(const Queue::Product& product, const Lane& lane);
  void issue(const Queue::Copy& copy, const Lane& lane);
  void issue(const Queue::Wait& wait, const Lane& lane);
  cudaKernel_t kernel_named(const char* entry);

  Library library_;
  std::unordered_map<const char*, cudaKernel_t> kernels_;
  std::array<Lane, kLanes> lanes_;
  std::array<Outbox, 2> outboxes_;  // one is filled while the other is read
  Memory captures_;
  Memory scratch_;
  std::size_t capture_bytes_ = 0;
  std::size_t scratch_bytes_ = 0;
  std::map<std::vector<Queue::Step>, Executable> graphs_;
};

}  // namespace alula::cuda
