#include "sweep_crew.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <numeric>
#include <thread>
#include <utility>

#include "alula/errors.h"
#include "signals.h"

namespace alula::cli {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int kLeader = 0;
constexpr int kTickMilliseconds = 5;
constexpr auto kTimeBetweenReports = std::chrono::milliseconds(500);

struct Message {
  enum class Kind {
    kHello,    // to the leader: `number` workers, and the plan as the outcome's text
    kStart,    // from it: the outcome's job
    kOutcome,  // to it
    kSteps,    // to it: `number` so far
    kStop,     // from it: interrupt the jobs
    kGoodbye,  // from it, and then the answer, which is a rank's last message
  };
  Kind kind{};
  std::int64_t number = 0;
  Outcome outcome{};
};

void send(Ranks& ranks, int to, const Message& message) {
  ranks.send(to, &message, sizeof(message));
}

void send_to_all(Ranks& ranks, Message::Kind kind) {
  for (int rank = 1; rank < ranks.size(); ++rank) send(ranks, rank, {.kind = kind});
}

/// Waits for a message of that kind from any rank, drops others, and returns the sender.
int await(Ranks& ranks, Message::Kind kind, Message& message) {
  for (;;) {
    const int sender = ranks.receive(&message, sizeof(message));
    if (sender >= 0 && message.kind == kind) return sender;
    if (sender < 0) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

}  // namespace

Crew::Crew(Workers& workers, Ranks* ranks, std::string plan)
    : workers_(workers),
      ranks_(ranks),
      plan_(std::move(plan)),
      free_(workers.size(), kLeader),
      steps_(ranks ? ranks->size() : 1) {}

Crew::~Crew() {
  workers_.stop();
  if (!ranks_) return;
  send_to_all(*ranks_, Message::Kind::kGoodbye);
  Message message;
  for (int rank = 1; rank < ranks_->size(); ++rank)
    await(*ranks_, Message::Kind::kGoodbye, message);
  ranks_->finish();
}

void Crew::greet() {
  if (!ranks_ || std::exchange(has_greeted_, true)) return;
  std::vector<std::int64_t> counts(ranks_->size());
  counts[kLeader] = workers_.size();
  for (int heard = 1; heard < ranks_->size(); ++heard) {
    Message hello;
    const int rank = await(*ranks_, Message::Kind::kHello, hello);
    if (hello.outcome.text() != plan_) {
      throw ConfigError(fmt::format(
          "rank {} has another sweep than rank 0; all need the same command, files and release",
          rank));
    }
    counts[rank] = hello.number;
  }
  // In turns, so that a few jobs spread over the ranks.
  free_.clear();
  for (std::int64_t turn = 0, turns = std::ranges::max(counts); turn < turns; ++turn) {
    for (int rank = 0; rank < ranks_->size(); ++rank) {
      if (turn < counts[rank]) free_.push_back(rank);
    }
  }
}

void Crew::stop() {
  if (std::exchange(is_stopped_, true)) return;
  workers_.stop();
  if (ranks_) send_to_all(*ranks_, Message::Kind::kStop);
}

std::optional<Outcome> Crew::next_outcome() {
  Message message;
  for (int rank = 0; ranks_ && (rank = ranks_->receive(&message, sizeof(message))) >= 0;) {
    if (message.kind == Message::Kind::kOutcome) {
      free_.push_back(rank);
      return message.outcome;
    }
    steps_[rank] = message.number;
  }
  std::optional<Outcome> outcome = workers_.wait(kTickMilliseconds);
  if (outcome) free_.push_back(kLeader);
  steps_[kLeader] = workers_.steps();
  return outcome;
}

bool Crew::run(const std::vector<Job>& jobs, const Observer& observer) {
  greet();
  auto next = jobs.begin();
  for (int running = 0;;) {
    if (is_stop_requested()) stop();
    for (; !is_stopped_ && next != jobs.end() && !free_.empty(); ++next, ++running) {
      const int rank = free_.front();
      free_.erase(free_.begin());
      if (rank == kLeader) {
        workers_.start(*next);
      } else {
        send(*ranks_, rank, {.kind = Message::Kind::kStart, .outcome = {.job = *next}});
      }
    }
    if (running == 0) return !is_stopped_;
    if (const std::optional<Outcome> outcome = next_outcome()) {
      --running;
      if (outcome->state == Outcome::State::kStopped) {
        stop();
      } else if (!observer.on_outcome(*outcome)) {
        next = jobs.end();
      }
    }
    if (observer.on_tick) {
      observer.on_tick(std::accumulate(steps_.begin(), steps_.end(), std::int64_t{0}));
    }
  }
}

void Crew::limit_capacity(int count) { free_.resize(std::clamp(count, 1, capacity())); }

void follow(Workers& workers, Ranks& ranks, const std::string& plan) {
  Message message{.kind = Message::Kind::kHello, .number = workers.size()};
  message.outcome.set_text(plan);
  send(ranks, kLeader, message);

  int running = 0;
  bool is_dismissed = false;
  Clock::time_point reported_at = Clock::now();
  while (!is_dismissed || running > 0) {
    if (is_stop_requested()) workers.stop();  // the leader learns of it from the outcomes
    while (ranks.receive(&message, sizeof(message)) >= 0) {
      if (message.kind == Message::Kind::kStart) {
        workers.start(message.outcome.job);
        ++running;
      } else {
        workers.stop();
        is_dismissed = message.kind == Message::Kind::kGoodbye;
      }
    }
    if (const std::optional<Outcome> outcome = workers.wait(kTickMilliseconds)) {
      send(ranks, kLeader, {.kind = Message::Kind::kOutcome, .outcome = *outcome});
      --running;
    }
    if (running > 0 && Clock::now() - reported_at >= kTimeBetweenReports) {
      send(ranks, kLeader, {.kind = Message::Kind::kSteps, .number = workers.steps()});
      reported_at = Clock::now();
    }
  }
  send(ranks, kLeader, {.kind = Message::Kind::kGoodbye});
  ranks.finish();
}

}  // namespace alula::cli
