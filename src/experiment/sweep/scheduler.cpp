#include "experiment/sweep/scheduler.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <numeric>
#include <thread>
#include <utility>

#include "alula/errors.h"

namespace alula::sweep {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int kRoot = 0;
constexpr int kTickMilliseconds = 5;
constexpr auto kTimeBetweenReports = std::chrono::milliseconds(500);

enum class Kind {
  kHello,    // to the root: `number` workers, and the identity as text
  kStart,    // from it: the job `number`, as text
  kResult,   // to it
  kSteps,    // to it: `number` so far
  kStop,     // from it: interrupt the jobs
  kGoodbye,  // from it, and then the answer, which is a rank's last message
};

struct Header {
  Kind kind{};
  std::int64_t number = 0;
  JobResult result{};
};

struct Message : Header {
  int sender = 0;
  std::string text;
};

void send(Ranks& ranks, int to, const Header& header, const std::string& text = {}) {
  ranks.send(to, std::string(reinterpret_cast<const char*>(&header), sizeof(header)) + text);
}

void send_to_all(Ranks& ranks, Kind kind) {
  for (int rank = 1; rank < ranks.size(); ++rank) send(ranks, rank, {kind});
}

std::optional<Message> receive(Ranks& ranks) {
  std::string bytes;
  const int sender = ranks.receive(bytes);
  if (sender < 0) return std::nullopt;
  Header header;
  std::memcpy(&header, bytes.data(), sizeof(header));
  return Message{header, sender, bytes.substr(sizeof(header))};
}

/// Waits for a message of that kind from any rank, and drops others.
Message await(Ranks& ranks, Kind kind) {
  for (;;) {
    const std::optional<Message> message = receive(ranks);
    if (message && message->kind == kind) return *message;
    if (!message) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

}  // namespace

Scheduler::Scheduler(Workers& workers, Ranks* ranks, std::string identity,
                     std::function<bool()> should_stop)
    : workers_(workers),
      ranks_(ranks),
      identity_(std::move(identity)),
      should_stop_(std::move(should_stop)),
      steps_(ranks ? ranks->size() : 1) {}

Scheduler::~Scheduler() {
  workers_.stop();
  if (!ranks_) return;
  send_to_all(*ranks_, Kind::kGoodbye);
  for (int rank = 1; rank < ranks_->size(); ++rank) await(*ranks_, Kind::kGoodbye);
  ranks_->finish();
}

void Scheduler::count_workers() {
  std::vector<std::int64_t> counts(steps_.size(), workers_.size());
  for (std::size_t heard = 1; heard < counts.size(); ++heard) {
    const Message hello = await(*ranks_, Kind::kHello);
    if (hello.text != identity_) {
      throw ConfigError(fmt::format(
          "rank {} has another sweep than rank 0; all need the same command, files and release",
          hello.sender));
    }
    counts[hello.sender] = hello.number;
  }
  // In turns, so that a few jobs spread over the ranks.
  for (std::int64_t turn = 0, turns = std::ranges::max(counts); turn < turns; ++turn) {
    for (int rank = 0; rank < std::ssize(counts); ++rank) {
      if (turn < counts[rank]) free_.push_back(rank);
    }
  }
}

void Scheduler::stop() {
  if (std::exchange(is_stopped_, true)) return;
  workers_.stop();
  if (ranks_) send_to_all(*ranks_, Kind::kStop);
}

std::optional<JobResult> Scheduler::next_result() {
  while (const auto message = ranks_ ? receive(*ranks_) : std::nullopt) {
    if (message->kind == Kind::kResult) {
      free_.push_back(message->sender);
      return message->result;
    }
    steps_[message->sender] = message->number;
  }
  std::optional<JobResult> result = workers_.wait(kTickMilliseconds);
  if (result) free_.push_back(kRoot);
  steps_[kRoot] = workers_.steps();
  return result;
}

bool Scheduler::run(const Jobs& jobs) {
  if (free_.empty()) count_workers();
  for (int next = 0, running = 0;;) {
    if (should_stop_ && should_stop_()) stop();
    for (; !is_stopped_ && next < jobs.count && !free_.empty(); ++next, ++running) {
      const int rank = free_.front();
      free_.erase(free_.begin());
      if (rank == kRoot) {
        workers_.start(next, jobs.make(next));
      } else {
        send(*ranks_, rank, {Kind::kStart, next}, jobs.make(next));
      }
    }
    if (running == 0) return !is_stopped_;
    if (const std::optional<JobResult> result = next_result()) {
      --running;
      if (result->status == JobResult::Status::kStopped) {
        stop();
      } else if (!jobs.on_result(*result)) {
        next = jobs.count;
      }
    }
    if (jobs.on_tick) jobs.on_tick(std::reduce(steps_.begin(), steps_.end()));
  }
}

void Scheduler::limit_capacity(int count) { free_.resize(std::clamp(count, 1, capacity())); }

void serve(Workers& workers, Ranks& ranks, const std::string& identity,
           const std::function<bool()>& should_stop) {
  send(ranks, kRoot, {Kind::kHello, workers.size()}, identity);
  int running = 0;
  bool is_dismissed = false;
  Clock::time_point reported_at = Clock::now();
  while (!is_dismissed || running > 0) {
    if (should_stop && should_stop()) workers.stop();  // the root learns of it from the results
    while (const std::optional<Message> message = receive(ranks)) {
      if (message->kind == Kind::kStart) {
        workers.start(static_cast<int>(message->number), message->text);
        ++running;
      } else {
        workers.stop();
        is_dismissed = message->kind == Kind::kGoodbye;
      }
    }
    if (const std::optional<JobResult> result = workers.wait(kTickMilliseconds)) {
      send(ranks, kRoot, {Kind::kResult, 0, *result});
      --running;
    }
    if (running > 0 && Clock::now() - reported_at >= kTimeBetweenReports) {
      send(ranks, kRoot, {Kind::kSteps, workers.steps()});
      reported_at = Clock::now();
    }
  }
  send(ranks, kRoot, {Kind::kGoodbye});
  ranks.finish();
}

}  // namespace alula::sweep
