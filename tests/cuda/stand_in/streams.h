#pragma once

#include <cuda_runtime_api.h>

#include <functional>
#include <set>
#include <vector>

struct CUgraph_st {  // NOLINT(readability-identifier-naming): CUDA's names, as are those below
  struct Node {
    std::function<void()> work;
    std::set<std::size_t> after;
  };
  std::vector<Node> nodes;
};

struct CUstream_st {  // NOLINT(readability-identifier-naming)
  int gpu;
  bool is_capturing = false;
  std::set<std::size_t> last_nodes{};
};

namespace stand_in {

extern thread_local int current_gpu;

/// Work is done only once somebody waits for it, which is as late as CUDA allows.
cudaError_t enqueue(cudaStream_t stream, std::function<void()> work);
void finish_all();

/// For a call that a capture forbids, unless it is relaxed. It ends that capture in failure.
cudaError_t refuse_in_capture();

/// Streams, events, graphs and the like that have not been destroyed.
extern int handles;

}  // namespace stand_in
