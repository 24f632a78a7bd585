#include <algorithm>
#include <optional>
#include <stdexcept>

#include "ops/cuda/cuda.h"
#include "ops/cuda/sender.h"
#include "ops/portable/kernel_device.h"

namespace alula::cuda {
namespace {

/// Takes its operations down, and sends them when a result is wanted or an update is complete.
class CudaDevice final : public KernelDevice {
 public:
  explicit CudaDevice(int index) : KernelDevice(/*is_wide=*/true), index_(index) {
    const OnGpu on(index_);
    sender_.emplace();
  }

  CudaDevice(const CudaDevice&) = delete;
  CudaDevice& operator=(const CudaDevice&) = delete;
  ~CudaDevice() {
    const std::lock_guard lock(Sender::capturing);
    sender_.reset();
  }

  bool shares_memory() const override { return false; }
  int count_or_bound(const int* /*count*/, int bound) override { return bound; }

  void upload(const void* host, std::size_t bytes, void* to) override {
    constexpr std::size_t kMostQueuedBytes = 1 << 18;
    if (bytes > kMostQueuedBytes) {
      sender_->traffic.bytes_up += static_cast<double>(bytes);
      return copy_now(host, bytes, to, cudaMemcpyHostToDevice);
    }
    queue_.add_upload(host, bytes, to);
    send_if_long();
  }

  void download(const void* from, std::size_t bytes, void* host) override {
    sender_->traffic.bytes_down += static_cast<double>(bytes);
    if (bytes > 0) copy_now(from, bytes, host, cudaMemcpyDeviceToHost);
  }

  void launch(int /*items*/, Kernel /*kernel*/) override {
    throw std::logic_error("a GPU was given a kernel for the host");
  }

  void launch_wide(const WideKernel& kernel) override {
    queue_.add(kernel);
    send_if_long();
  }

  /// Within a graph, tasks share out the free lanes, as they would threads.
  void run_tasks(int count, Task task, const void* closure) override {
    const int first = queue_.lane;
    const int team = free_lanes_;
    const int used = std::min(team, count);
    if (used == 0) return;
    free_lanes_ = team / used;
    const auto lane = [&](int branch) { return first + branch * (team / used); };
    for (int i = 1; i < used; ++i) queue_.steps.push_back({lane(i), Queue::Wait{first}});
    for (int index = 0; index < count; ++index) {
      queue_.lane = lane(index % used);
      task(closure, index);
    }
    for (int i = 1; i < used; ++i) queue_.steps.push_back({first, Queue::Wait{lane(i)}});
    queue_.lane = first;
    free_lanes_ = team;
  }

  void run_as_one(Task task, const void* closure) override {
    const OnGpu on(index_);
    send();
    struct Restore {
      CudaDevice& device;
      ~Restore() {
        device.is_in_graph_ = false;
        device.free_lanes_ = 1;
        device.queue_.clear();
      }
    } const restore{*this};
    is_in_graph_ = true;
    free_lanes_ = Sender::kLanes;
    task(closure, 0);
    if (!queue_.steps.empty()) sender_->send_as_graph(queue_);
  }

  Memory allocate(std::size_t bytes) {
    const OnGpu on(index_);
    auto memory = created<Memory>(cudaMalloc, bytes);
    check(cudaMemsetAsync(memory.get(), 0, bytes, sender_->stream()));
    return memory;
  }

  /// Work that is still queued may use it.
  void release(Memory memory) noexcept {
    try {
      const OnGpu on(index_);
      send();
      check(cudaStreamSynchronize(sender_->stream()));
      const std::lock_guard lock(Sender::capturing);
      memory.reset();
    } catch (const std::exception&) {  // a GPU that has failed says so again at its next use
      queue_.clear();
    }
  }

  double free_bytes() const {
    const OnGpu on(index_);
    std::size_t free = 0;
    std::size_t total = 0;
    check(cudaMemGetInfo(&free, &total));
    return static_cast<double>(free);
  }

  Traffic traffic() const { return sender_->traffic; }

 private:
  void multiply(Factor a, Factor b, Matrix c, bool adds, Multiplier by) override {
    if (c.empty()) return;
    const auto stride = [](ConstMatrix m) {  // which for a single row may be anything
      return static_cast<int>(std::max<std::ptrdiff_t>({m.stride, m.cols, 1}));
    };
    queue_.steps.push_back(
        {queue_.lane, Queue::Product{{a.matrix.data, stride(a.matrix), a.is_transposed},
                                     {b.matrix.data, stride(b.matrix), b.is_transposed},
                                     c.data,
                                     stride(c),
                                     c.rows,
                                     c.cols,
                                     a.cols(),
                                     adds,
                                     by == Multiplier::kBf16}});
  }

  void send() {
    if (is_in_graph_) throw std::logic_error("an update must not wait for the GPU");
    if (queue_.steps.empty()) return;
    sender_->send(queue_);
    queue_.clear();
  }

  void send_if_long() {
    constexpr std::size_t kLongQueue = 1024;
    if (is_in_graph_ || queue_.steps.size() < kLongQueue) return;
    const OnGpu on(index_);
    send();
  }

  void copy_now(const void* from, std::size_t bytes, void* to, cudaMemcpyKind kind) {
    const OnGpu on(index_);
    send();
    check(cudaMemcpyAsync(to, from, bytes, kind, sender_->stream()));
    check(cudaStreamSynchronize(sender_->stream()));
    ++sender_->traffic.waits;
  }

  int index_;
  std::optional<Sender> sender_;
  Queue queue_;
  bool is_in_graph_ = false;
  int free_lanes_ = 1;
};

cudaDeviceProp properties_of(int index) {
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, index));
  return properties;
}

}  // namespace

std::vector<std::string> gpu_names() {
  int count = 0;
  if (cudaGetDeviceCount(&count) != cudaSuccess) return {};
  std::vector<std::string> names(count);
  for (int i = 0; i < count; ++i) names[i] = properties_of(i).name;
  return names;
}

Backend open_gpu(int index) {
  constexpr int kOldestCapability = 75;  // as cmake/cuda.cmake compiles for
  const std::string name = "cuda:" + std::to_string(index);
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaErrorInitializationError) {
    throw ConfigError(
        "CUDA could not start; it cannot in a process that was forked after using it, as a sweep's "
        "trials are, so start the sweep from a new one");
  }
  if (status != cudaSuccess) {
    throw ConfigError("there is no GPU to train on (" + std::string(cudaGetErrorString(status)) +
                      "); install NVIDIA's driver, or set device=cpu");
  }
  if (index >= count) {
    throw ConfigError("there is no " + name + ": the GPUs are numbered from 0, and CUDA sees " +
                      std::to_string(count));
  }
  const cudaDeviceProp properties = properties_of(index);
  if (10 * properties.major + properties.minor < kOldestCapability) {
    throw ConfigError(name + " (" + properties.name + ") is older than compute capability 7.5");
  }
  const auto device = std::make_shared<CudaDevice>(index);
  const auto allocate = [device](std::size_t bytes) {
    return Bytes(static_cast<std::byte*>(device->allocate(bytes).release()),
                 [device](void* memory) { device->release(Memory(memory)); });
  };
  return {device.get(), allocate, [device] { return device->free_bytes(); }, true};
}

Traffic traffic_of(const Device& gpu) { return dynamic_cast<const CudaDevice&>(gpu).traffic(); }

}  // namespace alula::cuda
