#include "os/parallel.h"

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <limits>
#include <optional>
#include <stdexcept>
#include <thread>
#include <vector>

#include "core/float_mode.h"
#include "policy/backend.h"

namespace alula {
namespace {

using namespace std::chrono_literals;

constexpr auto kLongEnoughToSleep = 20ms;

/// Runs `count` tasks that wait for each other, so each needs a thread of its own. Returns whether
/// they met.
template <class Task>
bool run_together(int count, const Task& task) {
  const auto deadline = std::chrono::steady_clock::now() + 20s;
  std::atomic<int> arrived = 0;
  std::atomic<bool> has_met = true;
  parallel_for(count, [&](int index) {
    ++arrived;
    while (arrived < count && has_met) {
      if (std::chrono::steady_clock::now() > deadline) has_met = false;
      std::this_thread::sleep_for(50us);
    }
    task(index);
  });
  return has_met;
}

bool can_meet(int count) {
  return run_together(count, [](int) {});
}

bool runs_each_once(int count) {
  std::vector<int> runs(count);
  parallel_for(count, [&](int index) { ++runs.at(index); });
  return runs == std::vector<int>(count, 1);
}

TEST(ThreadPool, RunsEveryTaskOnce) {
  for (const int threads : {1, 2, 3, 5, 8}) {
    ThreadPool pool(threads);
    const ThreadPool::Scope scope(pool);
    EXPECT_EQ(team_size(), threads);
    for (int round = 0; round < 400; ++round) ASSERT_TRUE(runs_each_once(round % 20));
  }
}

TEST(ThreadPool, WhoeverRanBesideHelpsAfterwards) {
  for (const int threads : {2, 3, 8}) {
    ThreadPool pool(threads);
    const ThreadPool::Scope scope(pool);
    for (int round = 0; round < 3; ++round) {
      std::atomic<bool> has_begun = false;
      run_beside(
          [&] {
            EXPECT_EQ(team_size(), 1);
            has_begun.wait(false);
          },
          [&] {
            has_begun = true;
            has_begun.notify_one();
            EXPECT_TRUE(can_meet(threads));
          });
      EXPECT_TRUE(can_meet(threads));
    }
  }
}

TEST(ThreadPool, BothSidesRunBesideEachOtherWhateverOneThrows) {
  for (const int threads : {1, 2, 5}) {
    ThreadPool pool(threads);
    const ThreadPool::Scope scope(pool);
    int runs = 0;
    const auto work = [&] { runs += runs_each_once(7) ? 1 : 0; };
    const auto fail = [] { throw std::runtime_error("failed"); };
    for (int round = 0; round < 200; ++round) {
      EXPECT_THROW(run_beside(work, fail), std::runtime_error);
      EXPECT_THROW(run_beside(fail, work), std::runtime_error);
      parallel_for(2, [&](int index) { index == 0 ? run_beside([] {}, work) : void(); });
    }
    EXPECT_EQ(runs, 600);
  }
}

TEST(ThreadPool, IsUsedOnlyWithinAScopeAndOnItsThread) {
  ThreadPool pool(3);
  ThreadPool other(2);
  {
    const ThreadPool::Scope scope(pool);
    {
      const ThreadPool::Scope inner(other);
      EXPECT_EQ(team_size(), 2);
    }
    EXPECT_EQ(team_size(), 3);
    std::thread([] { EXPECT_EQ(team_size(), 1); }).join();
  }
  EXPECT_EQ(team_size(), 1);
  const auto caller = std::this_thread::get_id();
  parallel_for(4, [&](int) { EXPECT_EQ(std::this_thread::get_id(), caller); });
}

TEST(ThreadPool, UsesAllItsThreadsAndWakesThemFromSleep) {
  for (const int threads : {2, 3, 5, 8}) {
    ThreadPool pool(threads);
    const ThreadPool::Scope scope(pool);
    for (int round = 0; round < 3; ++round) {
      ASSERT_TRUE(can_meet(threads)) << threads;
      std::this_thread::sleep_for(kLongEnoughToSleep);
    }
  }
}

TEST(ThreadPool, LosesNoWakeUpAroundTheMomentOfFallingAsleep) {
  ThreadPool pool(2);
  const ThreadPool::Scope scope(pool);
  for (auto pause = 100us; pause < 600us; pause += 5us) {
    std::this_thread::sleep_for(pause);
    ASSERT_TRUE(run_together(2, [&](int index) { std::this_thread::sleep_for(index * pause); }));
  }
}

TEST(ThreadPool, WaitsForASlowWorker) {
  ThreadPool pool(2);
  const ThreadPool::Scope scope(pool);
  const auto caller = std::this_thread::get_id();
  bool is_done = false;
  ASSERT_TRUE(run_together(2, [&](int) {
    if (std::this_thread::get_id() == caller) return;
    std::this_thread::sleep_for(kLongEnoughToSleep);
    is_done = true;
  }));
  EXPECT_TRUE(is_done);
}

TEST(ThreadPool, SharesSpareThreadsAmongNestedLoops) {
  for (const int threads : {2, 3, 5, 8}) {
    ThreadPool pool(threads);
    const ThreadPool::Scope scope(pool);
    std::atomic<int> total = 0;
    parallel_for(2, [&](int) {
      total += team_size();
      EXPECT_TRUE(can_meet(team_size()));
      parallel_for(3, [](int) { EXPECT_TRUE(runs_each_once(7)); });
    });
    EXPECT_EQ(total, threads);
    EXPECT_EQ(team_size(), threads);
  }
}

TEST(ThreadPool, RethrowsFromAnyThreadOnceAllHaveFinished) {
  constexpr int kThreads = 5;
  ThreadPool pool(kThreads);
  const ThreadPool::Scope scope(pool);
  for (int thrower = 0; thrower < kThreads; ++thrower) {
    std::atomic<int> finished = 0;
    const auto task = [&](int index) {
      if (index == thrower) throw std::domain_error("task");
      std::this_thread::sleep_for(2ms);
      ++finished;
    };
    EXPECT_THROW(run_together(kThreads, task), std::domain_error);
    EXPECT_EQ(finished, kThreads - 1);
    EXPECT_EQ(team_size(), kThreads);
  }
  EXPECT_THROW(run_together(kThreads, [](int) { throw std::domain_error("all"); }),
               std::domain_error);
  EXPECT_TRUE(can_meet(kThreads));  // and no error is left over
}

TEST(ThreadPool, SideBySideRunsBothOnce) {
  ThreadPool pool(2);
  const ThreadPool::Scope scope(pool);
  int first = 0;
  int second = 0;
  for (const bool is_worth_it : {false, true}) {
    cpu_device().side_by_side_if(
        is_worth_it, [&] { first += 1; }, [&] { second += 10; });
  }
  EXPECT_EQ(first, 2);
  EXPECT_EQ(second, 20);
}

/// A child that hangs is ended by its alarm.
template <class Body>
bool succeeds_in_a_child(const Body& body) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(30);
    _exit(body() ? 0 : 1);
  }
  int status = -1;
  return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

TEST(ThreadPool, SurvivesAFork) {
#ifdef __SANITIZE_THREAD__
  GTEST_SKIP() << "ThreadSanitizer allows no new threads after a fork";
#endif
  std::optional<ThreadPool> pool(std::in_place, 3);
  {
    const ThreadPool::Scope scope(*pool);
    ASSERT_TRUE(can_meet(3));
    std::this_thread::sleep_for(kLongEnoughToSleep);
    EXPECT_TRUE(succeeds_in_a_child([] { return runs_each_once(9) && runs_each_once(9); }));
  }
  EXPECT_TRUE(succeeds_in_a_child([&] {
    const ThreadPool::Scope scope(*pool);
    return can_meet(3);
  }));
  EXPECT_TRUE(succeeds_in_a_child([&] {
    pool.reset();
    return true;
  }));
  const ThreadPool::Scope scope(*pool);
  EXPECT_TRUE(can_meet(3));
}

#if defined(__x86_64__) || defined(__aarch64__)

bool flushes_to_zero() {
  volatile double value = std::numeric_limits<double>::min();
  value = value / 2;
  return value == 0;
}

TEST(FloatMode, LastsForItsScopeAlone) {
  EXPECT_FALSE(flushes_to_zero());
  const std::uint64_t plain = FloatMode::current();
  {
    const FloatMode mode = FloatMode::flush_to_zero();
    EXPECT_TRUE(flushes_to_zero());
    {
      const FloatMode inner(plain);
      EXPECT_FALSE(flushes_to_zero());
    }
    { const FloatMode again = FloatMode::flush_to_zero(); }
    EXPECT_TRUE(flushes_to_zero());
  }
  EXPECT_FALSE(flushes_to_zero());
}

TEST(FloatMode, IsCarriedToWorkersAndDoesNotStayThere) {
  ThreadPool pool(4);
  {
    const FloatMode mode = FloatMode::flush_to_zero();
    const ThreadPool::Scope scope(pool);  // new threads inherit the mode
  }
  const ThreadPool::Scope scope(pool);
  const auto expect_everywhere = [](bool flushes) {
    EXPECT_TRUE(run_together(4, [&](int) { EXPECT_EQ(flushes_to_zero(), flushes); }));
  };
  expect_everywhere(false);
  {
    const FloatMode mode = FloatMode::flush_to_zero();
    expect_everywhere(true);
  }
  expect_everywhere(false);
}

#endif

}  // namespace
}  // namespace alula
