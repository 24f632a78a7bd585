#include "memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <span>

namespace stand_in {
namespace {

/// Each page that is in use slows every change of protection.
constexpr std::size_t kFilledBytes = 1 << 16;

struct Block {
  std::size_t bytes;
  std::span<std::byte> pages;  // but for the last
};

std::map<std::uintptr_t, Block>& blocks() {
  static auto* all = new std::map<std::uintptr_t, Block>;  // which outlives every user
  return *all;
}

std::pair<std::uintptr_t, std::uintptr_t> recent;  // the last block that was looked up

std::size_t rounded_up(std::size_t bytes, std::size_t unit) {
  return (bytes + unit - 1) / unit * unit;
}

void protect(int access) {
  for (const auto& [first, block] : blocks())
    mprotect(block.pages.data(), block.pages.size(), access);
}

}  // namespace

void fail(const char* cause) {
  std::fprintf(stderr, "CUDA's stand-in: %s\n", cause);
  std::abort();
}

void* allocate_on_gpu(std::size_t bytes) {
  constexpr std::size_t kAlignment = 256;
  const std::size_t size = rounded_up(bytes, getpagesize());
  void* pages = mmap(nullptr, size + getpagesize(), PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) return nullptr;
  std::memset(pages, 0xff, std::min(size, kFilledBytes));
  mprotect(pages, size + getpagesize(), PROT_NONE);
  std::byte* first = static_cast<std::byte*>(pages) + size - rounded_up(bytes, kAlignment);
  blocks()[reinterpret_cast<std::uintptr_t>(first)] = {bytes,
                                                       {static_cast<std::byte*>(pages), size}};
  return first;
}

bool free_on_gpu(void* memory) {
  recent = {};
  const auto freed = blocks().extract(reinterpret_cast<std::uintptr_t>(memory));
  if (freed) munmap(freed.mapped().pages.data(), freed.mapped().pages.size() + getpagesize());
  return !freed.empty();
}

void fill(void* first, int value, std::size_t bytes) {
  const std::size_t page = getpagesize();
  const auto address = reinterpret_cast<std::uintptr_t>(first);
  const std::size_t head = std::min(bytes, rounded_up(address, page) - address);
  const std::size_t whole = value == 0 ? (bytes - head) / page * page : 0;
  std::memset(first, value, head);
  madvise(static_cast<char*>(first) + head, whole, MADV_DONTNEED);
  std::memset(static_cast<char*>(first) + head + whole, value, bytes - head - whole);
}

std::size_t bytes_on_gpu() {
  std::size_t sum = 0;
  for (const auto& [first, block] : blocks()) sum += block.bytes;
  return sum;
}

bool is_on_gpu(const void* first, std::size_t bytes) {
  const auto address = reinterpret_cast<std::uintptr_t>(first);
  if (address < recent.first || address >= recent.second) {
    auto found = blocks().upper_bound(address);
    if (found == blocks().begin()) return false;
    --found;
    recent = {found->first, found->first + found->second.bytes};
  }
  return address + bytes <= recent.second;
}

Working::Working() { protect(PROT_READ | PROT_WRITE); }
Working::~Working() { protect(PROT_NONE); }

}  // namespace stand_in
