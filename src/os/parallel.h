#pragma once

#include <cstddef>
#include <functional>
#include <memory>

namespace alula {

/// Threads that help whoever holds a Scope. They start with the first Scope, spin briefly for work
/// and then sleep.
class ThreadPool {
 public:
  explicit ThreadPool(int threads);
  ~ThreadPool();
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  struct Worker;

  /// The workers that one thread may hand tasks to.
  struct Team {
    Worker* workers = nullptr;
    int count = 0;
    bool is_whole = false;  // then the mailbox before the first worker is the caller's own
  };

  /// While it lives, parallel_for on this thread uses the pool.
  class Scope {
   public:
    explicit Scope(ThreadPool& pool);
    ~Scope();
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;

   private:
    Team outer_;
  };

 private:
  struct Threads;
  void abandon_inherited_threads();

  int size_;
  std::unique_ptr<Threads> threads_;
};

/// The threads that a parallel_for would have here, the caller included.
int team_size();

namespace detail {
void run_tasks(int count, void (*task)(const void* context, int index), const void* context);
}

/// Calls task(0) … task(count - 1), side by side where threads are free, and rethrows what they
/// throw. Spare threads are shared out among the tasks, for their own parallel_for. Tasks must not
/// touch each other's data; the result is then the same for any number of threads.
template <class Task>
void parallel_for(int count, const Task& task) {
  detail::run_tasks(
      count, [](const void* context, int index) { (*static_cast<const Task*>(context))(index); },
      &task);
}

/// Runs `here` on this thread and `beside` on another, if one is free. Once `here` is done, this
/// thread helps with the other's parallel_for. Both run even if one throws.
void run_beside(const std::function<void()>& here, const std::function<void()>& beside);

}  // namespace alula
