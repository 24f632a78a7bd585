#pragma once

#include <cstddef>

namespace stand_in {

/// For what on a GPU would be undefined.
[[noreturn]] void fail(const char* cause);

/// It begins with NaNs, and ends at a page that faults. The host cannot touch it.
void* allocate_on_gpu(std::size_t bytes);
bool free_on_gpu(void* memory);
void fill(void* first, int value, std::size_t bytes);
std::size_t bytes_on_gpu();

/// Whether all of it lies in one allocation.
bool is_on_gpu(const void* first, std::size_t bytes);

/// While it lives the GPU is at work, and its memory can be used.
struct Working {
  Working();
  Working(const Working&) = delete;
  Working& operator=(const Working&) = delete;
  ~Working();
};

}  // namespace stand_in
