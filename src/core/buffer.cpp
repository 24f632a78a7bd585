#include "core/buffer.h"

#include <sys/mman.h>

#include <cstring>
#include <new>

namespace alula {
namespace {

constexpr std::size_t kMappedBytes = std::size_t{1} << 20U;

}  // namespace

void* allocate_zeroed(std::size_t bytes) {
  if (bytes == 0) return nullptr;
  if (bytes >= kMappedBytes) {
    void* block = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (block == MAP_FAILED) throw std::bad_alloc();
    return block;
  }
  const std::size_t whole_lines = (bytes + kCacheLine - 1) / kCacheLine * kCacheLine;
  return std::memset(::operator new(whole_lines, std::align_val_t(kCacheLine)), 0, bytes);
}

void release(void* block, std::size_t bytes) noexcept {
  if (bytes >= kMappedBytes) {
    munmap(block, bytes);
  } else {
    ::operator delete(block, std::align_val_t(kCacheLine));
  }
}

void set_shape(StateList& state, std::size_t rows, std::size_t cols) {
  detail::StateArray& array = state.arrays().back();
  array.is_matrix = true;
  array.rows = rows;
  array.max_rows = rows;
  array.cols = cols;
  array.row_stride = cols * array.col_stride;
}

}  // namespace alula
