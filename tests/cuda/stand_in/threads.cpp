// What kernels call: their threads' places, the barrier, libdevice, and a hook at each access.

#include "threads.h"

#include <ucontext.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstdlib>

#include "memory.h"

extern "C" __attribute__((visibility("hidden"))) const char __ehdr_start,
    _end;  // NOLINT: the linker's

namespace stand_in {
namespace {

constexpr unsigned kMostThreads = 1024;

using Place = std::array<void*, 5>;

struct Thread {
  Place place;
  bool is_done;
  alignas(16) std::array<char, 1 << 15> stack;
};

// Within this library's image, like the kernels' shared memory and constants.
std::array<Thread, kMostThreads> threads;
Place scheduler;
Thread* running = nullptr;
const std::function<void()>* work = nullptr;
bool may_wait = false;
uint3 grid_size, block_size, block_index, thread_index;

uint3 place_of(unsigned index, dim3 size) { return {index % size.x, index / size.x, 0}; }

template <class Visit>
void for_each_index(dim3 size, const Visit& visit) {
  const unsigned count = size.x * size.y;
  const bool forwards = runs_forwards();
  for (unsigned i = 0; i < count; ++i) visit(forwards ? i : count - 1 - i);
}

// swapcontext makes a system call, so it only starts a thread, which then stays for every kernel.
__attribute__((noinline)) void jump(Place& to) { __builtin_longjmp(to.data(), 1); }

__attribute__((noinline)) void pass(Place& from, Place& to) {
  if (__builtin_setjmp(from.data()) == 0) jump(to);
}

void serve() {
  for (;;) {
    (*work)();
    running->is_done = true;
    pass(running->place, scheduler);
  }
}

__attribute__((noinline)) void start(Thread& thread) {
  static ucontext_t context;
  getcontext(&context);
  context.uc_stack = {thread.stack.data(), 0, thread.stack.size()};
  makecontext(&context, serve, 0);
  if (__builtin_setjmp(scheduler.data()) == 0) setcontext(&context);
}

void resume(Thread& thread) {
  running = &thread;
  thread.is_done = false;
  thread.place[0] == nullptr ? start(thread) : pass(scheduler, thread.place);
}

/// Each thread in turn runs to the next barrier.
void run_block(dim3 block) {
  for (unsigned done = 0; done == 0;) {
    for_each_index(block, [&](unsigned i) {
      thread_index = place_of(i, block);
      resume(threads.at(i));
      done += threads.at(i).is_done ? 1 : 0;
    });
    if (done != 0 && done != block.x * block.y)
      fail("only some threads of a block reach a barrier");
  }
}

/// A wider access may be of packed numbers, which the compiler for the GPU would split.
void check_access(const void* address, std::size_t bytes) {
  if (reinterpret_cast<std::uintptr_t>(address) % std::min<std::size_t>(bytes, 4) != 0)
    fail("a kernel's access is misaligned");
  if (address >= &__ehdr_start && address < &_end) return;
  if (!is_on_gpu(address, bytes)) fail("a kernel reaches beyond the GPU's memory");
}

}  // namespace

bool runs_forwards() { return std::getenv("STAND_IN_FORWARDS") != nullptr; }

void run_grid(const std::function<void()>& kernel, dim3 grid, dim3 block, bool has_barriers) {
  grid_size = grid;
  block_size = block;
  may_wait = has_barriers && block.y > 1;
  const std::function<void()> in_turn = [&] {
    for_each_index(grid, [&](unsigned b) {
      block_index = place_of(b, grid);
      for_each_index(block, [&](unsigned i) {
        thread_index = place_of(i, block);
        kernel();
      });
    });
  };
  work = may_wait ? &kernel : &in_turn;
  if (!may_wait) return resume(threads[0]);
  for_each_index(grid, [&](unsigned b) {
    block_index = place_of(b, grid);
    run_block(block);
  });
}

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming,cert-dcl*)
extern "C" {

void stand_in_check_access(const void* address, std::size_t bytes) { check_access(address, bytes); }

void stand_in_barrier() {
  if (!may_wait) fail("a kernel has a barrier that was not expected");
  pass(running->place, scheduler);
}

#define REGISTER(name, value)                          \
  unsigned stand_in_##name##_x() { return (value).x; } \
  unsigned stand_in_##name##_y() { return (value).y; }
REGISTER(tid, thread_index)
REGISTER(ntid, block_size)
REGISTER(ctaid, block_index)
REGISTER(nctaid, grid_size)

#define ACCESS(bytes)                                                                     \
  void __sanitizer_cov_load##bytes(const void* address) { check_access(address, bytes); } \
  void __sanitizer_cov_store##bytes(const void* address) { check_access(address, bytes); }
ACCESS(1)
ACCESS(2)
ACCESS(4)
ACCESS(8)
ACCESS(16)
void __sanitizer_cov_bool_flag_init(bool* /*first*/, bool* /*end*/) {}

#define MATH(name)                                       \
  float __nv_##name##f(float x) { return std::name(x); } \
  double __nv_##name(double x) { return std::name(x); }
MATH(atan)
MATH(ceil)
MATH(cos)
MATH(erfc)
MATH(exp)
MATH(expm1)
MATH(log)
MATH(sin)
MATH(sqrt)
MATH(tanh)
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming,cert-dcl*)

}  // namespace stand_in
