#include "experiment/sweep/scheduler.h"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <utility>

#include "alula/errors.h"

namespace alula::sweep {

Scheduler::Scheduler(Workers& workers, Ranks* ranks, std::string identity,
                     std::function<bool()> should_stop)
    : workers_(workers),
      ranks_(ranks),
      rank_(ranks ? ranks->rank() : 0),
      identity_(std::move(identity)),
      should_stop_(std::move(should_stop)),
      sizes_(ranks ? ranks->size() : 1),
      steps_(sizes_.size()) {
  send(0, {Kind::kHello, workers.size()}, identity_);
}

Scheduler::~Scheduler() {
  if (!ranks_ || rank_ != 0) return;
  stop();
  for (int rank = 1; rank < ranks_->size(); ++rank) send(rank, {Kind::kGoodbye});
  while (goodbyes_ < ranks_->size() - 1) {
    try {
      poll();
    } catch (const Error&) {
      continue;  // a worker here was killed; the other ranks may still be saving
    }
  }
  ranks_->finish();
}

void Scheduler::send(int to, const Header& header, const std::string& text) {
  const std::string bytes =
      std::string(reinterpret_cast<const char*>(&header), sizeof(header)) + text;
  to == rank_ ? to_self_.push_back(bytes) : ranks_->send(to, bytes);
}

void Scheduler::stop() {
  if (std::exchange(is_stopped_, true)) return;
  for (int rank = 0; rank < std::ssize(sizes_); ++rank) send(rank, {Kind::kStop});
}

/// Handles one message, or without one waits a moment for a job of this rank to end.
std::optional<JobResult> Scheduler::poll() {
  std::string bytes;
  int sender = rank_;
  if (!to_self_.empty()) {
    bytes = std::move(to_self_.front());
    to_self_.pop_front();
  } else if (!ranks_ || (sender = ranks_->receive(bytes)) < 0) {
    if (const std::optional<JobResult> result = workers_.wait(5)) {
      send(0, {Kind::kResult, 0, *result});
      --running_here_;
    }
    if (const auto now = std::chrono::steady_clock::now();
        running_here_ > 0 && now > next_report_) {
      send(0, {Kind::kSteps, workers_.steps()});
      next_report_ = now + std::chrono::milliseconds(rank_ == 0 ? 5 : 500);
    }
    return std::nullopt;
  }
  Header header{};
  std::memcpy(&header, bytes.data(), sizeof(header));
  const std::string text = bytes.substr(sizeof(header));
  switch (header.kind) {
    case Kind::kHello:
      sizes_[sender] = header.number;
      if (text != identity_) odd_rank_ = sender;
      break;
    case Kind::kStart:
      workers_.start(static_cast<int>(header.number), text);
      ++running_here_;
      break;
    case Kind::kSteps:
      steps_[sender] = header.number;
      break;
    case Kind::kResult:
      idle.push_back(sender);
      return header.result;
    case Kind::kStop:
      workers_.stop();
      break;
    case Kind::kGoodbye:
      ++goodbyes_;
  }
  return std::nullopt;
}

bool Scheduler::run(const Jobs& jobs) {
  if (idle.empty()) {
    while (std::ranges::min(sizes_) == 0) poll();
    if (odd_rank_ != 0) {
      throw ConfigError(
          "rank " + std::to_string(odd_rank_) +
          " has another sweep than rank 0; all need the same command, files and release");
    }
    // In turns, so that a few jobs spread over the ranks.
    for (std::int64_t turn = 0, turns = std::ranges::max(sizes_); turn < turns; ++turn) {
      for (int rank = 0; rank < std::ssize(sizes_); ++rank) {
        if (turn < sizes_[rank]) idle.push_back(rank);
      }
    }
  }
  for (int next = 0, running = 0;;) {
    if (should_stop_ && should_stop_()) stop();
    for (; !is_stopped_ && next < jobs.count && !idle.empty(); ++next, ++running) {
      send(idle.front(), {Kind::kStart, next}, jobs.make(next));
      idle.pop_front();
    }
    if (running == 0) return !is_stopped_;
    if (const std::optional<JobResult> result = poll()) {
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

void Scheduler::serve() {
  while (goodbyes_ == 0 || running_here_ > 0) {
    if (should_stop_ && should_stop_()) workers_.stop();  // rank 0 learns of it from the results
    poll();
  }
  send(0, {Kind::kGoodbye});
  ranks_->finish();
}

}  // namespace alula::sweep
