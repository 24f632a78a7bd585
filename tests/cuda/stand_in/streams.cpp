// Streams, events and graphs, with the rules of capture in the CUDA Programming Guide.

#include "streams.h"

#include <algorithm>
#include <deque>
#include <memory>
#include <optional>

#include "memory.h"
#include "threads.h"

struct CUevent_st {  // NOLINT(readability-identifier-naming)
  std::size_t position = 0;
  int capture = 0;  // the one that it was last recorded in
  std::set<std::size_t> nodes{};
};

struct CUgraphExec_st {  // NOLINT(readability-identifier-naming)
  std::shared_ptr<const CUgraph_st> graph;
};

namespace stand_in {
namespace {

struct Capture {
  std::vector<cudaStream_t> streams;  // the origin first
  cudaStreamCaptureMode mode;
  bool is_valid = true;
  CUgraph_st graph{};
};

std::optional<Capture> capture;
int capture_number = 0;
std::deque<std::function<void()>> pending;
std::size_t finished = 0;

cudaError_t invalidate(cudaError_t error) {
  capture->is_valid = false;
  return error;
}

void finish_up_to(std::size_t position) {
  if (finished >= position) return;
  const Working working;
  for (; finished < position; ++finished) {
    pending.front()();
    pending.pop_front();
  }
}

/// Backwards, the latest node that is ready comes first, which shows any dependency that is
/// missing.
void run(const CUgraph_st& graph) {
  const std::size_t count = graph.nodes.size();
  const bool forwards = runs_forwards();
  std::vector<bool> is_done(count);
  const std::function<void(std::size_t)> visit = [&](std::size_t index) {
    if (is_done[index]) return;
    const auto& [work, after] = graph.nodes[index];
    std::for_each(after.rbegin(), after.rend(), visit);
    work();
    is_done[index] = true;
  };
  for (std::size_t i = 0; i < count; ++i) visit(forwards ? i : count - 1 - i);
}

/// Those that the origin's last nodes wait for, and themselves.
bool has_joined_all() {
  std::set<std::size_t> reached = capture->streams.front()->last_nodes;
  for (std::size_t i = capture->graph.nodes.size(); i-- > 0;) {
    if (!reached.contains(i)) return false;
    reached.insert(capture->graph.nodes[i].after.begin(), capture->graph.nodes[i].after.end());
  }
  return true;
}

}  // namespace

thread_local int current_gpu = 0;
int handles = 0;

cudaError_t enqueue(cudaStream_t stream, std::function<void()> work) {
  if (stream == nullptr) fail("the legacy stream would wait for all others");
  if (stream->gpu != current_gpu) return cudaErrorInvalidResourceHandle;
  if (!stream->is_capturing) {
    pending.push_back(std::move(work));
    return cudaSuccess;
  }
  if (!capture->is_valid) return cudaErrorStreamCaptureInvalidated;
  capture->graph.nodes.push_back({std::move(work), stream->last_nodes});
  stream->last_nodes = {capture->graph.nodes.size() - 1};
  return cudaSuccess;
}

void finish_all() { finish_up_to(finished + pending.size()); }

cudaError_t refuse_in_capture() {
  if (!capture || capture->mode == cudaStreamCaptureModeRelaxed) return cudaSuccess;
  return invalidate(cudaErrorStreamCaptureUnsupported);
}

template <class T>
cudaError_t create(T** handle, T value) {
  ++handles;
  *handle = new T(std::move(value));
  return cudaSuccess;
}

template <class T>
cudaError_t destroy(T* handle) {
  --handles;
  delete handle;
  return cudaSuccess;
}

}  // namespace stand_in

using namespace stand_in;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned /*flags*/) {
  return create(stream, {current_gpu});
}
cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned /*flags*/) {
  return create(event, {});
}
cudaError_t cudaStreamDestroy(cudaStream_t stream) { return destroy(stream); }
cudaError_t cudaEventDestroy(cudaEvent_t event) { return destroy(event); }
cudaError_t cudaGraphDestroy(cudaGraph_t graph) { return destroy(graph); }
cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graph) { return destroy(graph); }

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  if (stream->is_capturing) return invalidate(cudaErrorStreamCaptureUnsupported);
  finish_all();
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  *event = {finished + pending.size(), stream->is_capturing ? capture_number : 0,
            stream->last_nodes};
  return cudaSuccess;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  if (event->capture != 0) return cudaErrorCapturedEvent;
  finish_up_to(event->position);
  return cudaSuccess;
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned /*flags*/) {
  if (!capture || event->capture != capture_number) {
    if (stream->is_capturing) return invalidate(cudaErrorStreamCaptureIsolation);
    return event->capture == 0 ? cudaSuccess : cudaErrorCapturedEvent;
  }
  if (!stream->is_capturing) capture->streams.push_back(stream);
  stream->is_capturing = true;
  stream->last_nodes.insert(event->nodes.begin(), event->nodes.end());
  return cudaSuccess;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode) {
  if (stream == nullptr) return cudaErrorStreamCaptureUnsupported;
  if (capture) return cudaErrorIllegalState;
  capture.emplace(Capture{{stream}, mode});
  ++capture_number;
  stream->is_capturing = true;
  return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  if (!stream->is_capturing) return cudaErrorIllegalState;
  if (stream != capture->streams.front()) return invalidate(cudaErrorStreamCaptureUnmatched);
  cudaError_t error = has_joined_all() ? cudaSuccess : cudaErrorStreamCaptureUnjoined;
  if (!capture->is_valid) error = cudaErrorStreamCaptureInvalidated;
  *graph = nullptr;
  if (error == cudaSuccess) create(graph, std::move(capture->graph));
  for (cudaStream_t each : capture->streams) *each = {each->gpu};
  capture.reset();
  return error;
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* executable, cudaGraph_t graph,
                                          unsigned long long /*flags*/) {
  return create(executable, {std::make_shared<const CUgraph_st>(*graph)});
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  if (stream->is_capturing) return invalidate(cudaErrorStreamCaptureUnsupported);
  return enqueue(stream, [graph = executable->graph] { run(*graph); });
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
