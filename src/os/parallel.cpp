#include "os/parallel.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <span>
#include <system_error>
#include <thread>
#include <tuple>
#include <utility>
#include <vector>

#include "core/arena.h"
#include "core/float_mode.h"

namespace alula {
namespace {

using Team = ThreadPool::Team;
using Clock = std::chrono::steady_clock;

/// Long enough to bridge the serial part of a step, short enough to be cheap when idle.
constexpr auto kSpinTime = std::chrono::microseconds(300);

thread_local Team current_team;

/// A run of tasks for one thread, and the workers that it may pass some of them on to.
struct Job {
  void (*task)(const void* context, int index) = nullptr;
  const void* context = nullptr;
  int begin = 0;
  int end = 0;
  Team team;
};

void run(const Job& job);

void relax() {
#if defined(__x86_64__)
  _mm_pause();
#elif defined(__aarch64__)
  __asm__ __volatile__("yield");
#endif
}

/// Spins until `is_ready` or for kSpinTime. It yields, so as not to keep a core from real work.
template <class Condition>
bool spin_until(const Condition& is_ready) {
  constexpr int kChecksPerYield = 200;
  Clock::time_point deadline;
  for (bool is_first = true;; is_first = false) {
    for (int i = 0; i < kChecksPerYield; ++i) {
      if (is_ready()) return true;
      relax();
    }
    if (is_first) deadline = Clock::now() + kSpinTime;
    if (Clock::now() > deadline) return false;
    std::this_thread::yield();
  }
}

}  // namespace

/// One thread and its mailbox. A job that the thread has not picked up can be taken back, so a
/// worker without a core delays nobody.
struct alignas(kCacheLine) ThreadPool::Worker {
  enum Status { kIdle, kOffered, kRunning, kStopping };

  void offer(const Job& next) {
    job = next;
    float_mode = FloatMode::current();
    publish(kOffered);
  }

  /// Runs the offered job here if the worker has not started it, and otherwise waits for it.
  void complete() {
    if (claim(kIdle)) return run(job);
    await([&] { return status == kIdle; });
    if (error) std::rethrow_exception(std::exchange(error, nullptr));
  }

  void serve() {
    while (status != kStopping) {
      await([&] { return status != kIdle; });
      if (!claim(kRunning)) continue;
      try {
        const FloatMode mode(float_mode);
        run(job);
      } catch (...) {
        error = std::current_exception();
      }
      publish(kIdle);
    }
  }

  bool claim(Status next) {
    Status expected = kOffered;
    return status == kOffered && status.compare_exchange_strong(expected, next);
  }

  void publish(Status next) {
    status = next;
    if (sleepers == 0) return;
    { const std::lock_guard lock(mutex); }  // a sleeper is now either waiting or yet to look
    changed.notify_all();
  }

  template <class Condition>
  void await(const Condition& is_ready) {
    if (spin_until(is_ready)) return;
    std::unique_lock lock(mutex);
    ++sleepers;
    changed.wait(lock, is_ready);
    --sleepers;
  }

  // The first cache line holds all that a hand-over touches.
  std::atomic<Status> status = kIdle;
  std::atomic<int> sleepers = 0;
  Job job;
  std::uint64_t float_mode = 0;
  std::exception_ptr error;

  std::mutex mutex;
  std::condition_variable changed;
  std::thread thread;
};

struct ThreadPool::Threads {
  explicit Threads(int count) : workers(1 + count) {}
  Threads(const Threads&) = delete;
  Threads& operator=(const Threads&) = delete;

  ~Threads() {
    for (Worker& worker : workers) {
      worker.publish(Worker::kStopping);
      if (worker.thread.joinable()) worker.thread.join();
    }
  }

  void start() {
    for (Worker& worker : std::span(workers).subspan(1)) {
      try {
        worker.thread = std::thread([&worker] { worker.serve(); });
      } catch (const std::system_error&) {
        return;  // the system has no more, and no result depends on their number
      }
      ++started;
    }
  }

  std::vector<Worker> workers;  // the first has no thread: run_beside's caller serves it
  int started = 0;
  pid_t owner = getpid();
};

ThreadPool::ThreadPool(int threads) : size_(threads) {}

ThreadPool::~ThreadPool() { abandon_inherited_threads(); }

void ThreadPool::abandon_inherited_threads() {
  // A forked child inherits the object but none of its threads, and joining them would hang.
  if (threads_ && threads_->owner != getpid()) std::ignore = threads_.release();
}

ThreadPool::Scope::Scope(ThreadPool& pool) : outer_(current_team) {
  pool.abandon_inherited_threads();
  if (!pool.threads_ && pool.size_ > 1) {
    pool.threads_ = std::make_unique<Threads>(pool.size_ - 1);
    pool.threads_->start();
  }
  current_team =
      pool.threads_ ? Team{&pool.threads_->workers[1], pool.threads_->started, true} : Team{};
}

ThreadPool::Scope::~Scope() { current_team = outer_; }

namespace {

void run_here(const Job& job) {
  struct Restore {
    Team outer;
    ~Restore() { current_team = outer; }
  } const restore{std::exchange(current_team, job.team)};
  for (int index = job.begin; index < job.end; ++index) job.task(job.context, index);
}

/// Hands the later tasks, with their share of the team, to one worker and keeps the rest.
void run(const Job& job) {
  const int tasks = job.end - job.begin;
  if (tasks <= 1 || job.team.count == 0) return run_here(job);

  const int threads = job.team.count + 1;
  const int their_threads = threads / 2;
  const int their_tasks = std::max(1, tasks * their_threads / threads);
  Job ours = job;
  ours.end -= their_tasks;
  ours.team = {job.team.workers, job.team.count - their_threads};
  ThreadPool::Worker* worker = job.team.workers + ours.team.count;
  worker->offer({job.task, job.context, ours.end, job.end, {worker + 1, their_threads - 1}});
  try {
    run(ours);
  } catch (...) {
    worker->complete();
    throw;
  }
  worker->complete();
}

}  // namespace

void run_beside(const std::function<void()>& here, const std::function<void()>& beside) {
  const Team team = current_team;
  std::array<std::exception_ptr, 2> errors;
  ThreadPool::Worker* own = team.is_whole && team.count > 0 ? team.workers - 1 : nullptr;
  const auto part = [&](int index) {
    try {
      index == 0 ? here() : beside();
    } catch (...) {
      errors.at(index) = std::current_exception();
    }
    if (index == 1 && own != nullptr) own->publish(ThreadPool::Worker::kStopping);
  };
  const auto task = [](const void* context, int index) {
    (*static_cast<decltype(&part)>(context))(index);
  };
  if (own == nullptr) {
    run_here({task, &part, 0, 2, team});
  } else {
    ThreadPool::Worker& other = team.workers[team.count - 1];
    other.offer({task, &part, 1, 2, {own, team.count}});
    run_here({task, &part, 0, 1, {}});
    if (other.claim(ThreadPool::Worker::kIdle)) {
      run_here({task, &part, 1, 2, team});  // which that worker may yet help with
    } else {
      own->serve();
      other.complete();
    }
    own->status = ThreadPool::Worker::kIdle;
  }
  for (const std::exception_ptr& error : errors) {
    if (error) std::rethrow_exception(error);
  }
}

int team_size() { return current_team.count + 1; }

void detail::run_tasks(int count, void (*task)(const void* context, int index),
                       const void* context) {
  run({task, context, 0, count, current_team});
}

}  // namespace alula
