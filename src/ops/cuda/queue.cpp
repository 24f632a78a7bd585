#include "ops/cuda/queue.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <stdexcept>
#include <utility>

#include "core/matrix.h"

namespace alula::cuda {
namespace {

constexpr int kWarp = 32;

std::size_t aligned(std::size_t bytes) {
  constexpr std::size_t kAlignment = alignof(std::max_align_t);
  return (bytes + kAlignment - 1) / kAlignment * kAlignment;
}

/// The least power of two that covers `count`, within the limit.
int threads_for(int count, int limit) {
  return static_cast<int>(std::bit_ceil(static_cast<unsigned>(std::min(count, limit))));
}

}  // namespace

std::size_t Queue::capture(const void* data, std::size_t bytes) {
  const std::size_t offset = captures.size();
  captures.resize(offset + aligned(bytes));
  std::memcpy(&captures[offset], data, bytes);
  return offset;
}

void Queue::add(const WideKernel& kernel) {
  if (kernel.entry == nullptr) throw std::logic_error("a kernel was not compiled for the GPU");
  if (kernel.cols == 0 || (kernel.rows == 0 && kernel.sum_bytes == 0)) return;
  const std::size_t closure = capture(kernel.closure, kernel.closure_bytes);
  Launch launch{kernel.entry, {}, {}, closure, kernel.rows, kernel.cols};
  if (kernel.sum_bytes > 0) return add_sums(launch, kernel.sum_bytes);

  // Small blocks spread a few thousand long items, such as vehicles, over all of a GPU.
  constexpr int kManyItems = 1 << 15;
  const int most = kernel.rows < kManyItems ? 2 * kWarp : WideKernel::kBlockThreads;
  launch.block = {std::min(kernel.rows, most), 1};
  launch.grid = {ceil_div(kernel.rows, launch.block[0]), 1};
  steps.push_back({lane, launch});
}

// The shape follows from the sizes alone, and with it the order of the additions.
void Queue::add_sums(Launch launch, std::size_t sum_bytes) {
  constexpr int kRowsPerThread = 32;  // beyond which a second launch pays
  constexpr int kMostParts = 256;
  const int across = threads_for(launch.cols, kWarp);
  const auto shape = [&] {
    launch.block = {across, threads_for(launch.rows / 2, WideKernel::kBlockThreads / across)};
    launch.grid = {ceil_div(launch.cols, across), 1};
  };
  shape();
  const int parts = std::min(kMostParts, ceil_div(launch.rows, kRowsPerThread * launch.block[1]));
  if (parts > 1) {
    launch.grid[1] = parts;
    launch.new_parts = scratch_bytes;
    scratch_bytes += aligned(sum_bytes * parts * launch.cols);
    steps.push_back({lane, launch});
    launch.parts = std::exchange(launch.new_parts, kNoParts);
    launch.rows = parts;
    shape();
  }
  steps.push_back({lane, launch});
}

void Queue::add_upload(const void* host, std::size_t bytes, void* to) {
  if (bytes > 0) steps.push_back({lane, Copy{capture(host, bytes), bytes, to}});
}

void Queue::clear() {
  lane = 0;
  steps.clear();
  captures.clear();
  scratch_bytes = 0;
}

}  // namespace alula::cuda
