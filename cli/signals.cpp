#include "signals.h"

#include <unistd.h>

#include <atomic>
#include <ctime>

#include "command.h"

namespace alula::cli {
namespace {

std::atomic<bool> is_deferred = false;
std::atomic<std::time_t> requested_at = 0;

void on_interrupt(int signal) {
  // Tools such as `timeout` signal twice in a row, which must not cost the checkpoint.
  constexpr std::time_t kPatienceSeconds = 2;
  const std::time_t now = std::time(nullptr);
  const std::time_t first = requested_at;
  const bool insists = signal == SIGINT && first != 0 && now - first >= kPatienceSeconds;
  if (!is_deferred || insists) _exit(kInterrupted);
  if (first == 0) requested_at = now;
}

}  // namespace

SignalHandlers::SignalHandlers() {
  is_deferred = false;
  requested_at = 0;
  for (std::size_t i = 0; i < kSignals.size(); ++i) {
    const int signal = kSignals[i];
    sigaction(signal, nullptr, &previous_[i]);
    if (signal == SIGHUP && previous_[i].sa_handler == SIG_IGN) continue;  // under nohup
    struct sigaction action {};
    action.sa_handler = signal == SIGPIPE || signal == SIGXFSZ ? SIG_IGN : on_interrupt;
    action.sa_flags = SA_RESTART;
    sigaction(signal, &action, nullptr);
  }
}

SignalHandlers::~SignalHandlers() {
  for (std::size_t i = 0; i < kSignals.size(); ++i) sigaction(kSignals[i], &previous_[i], nullptr);
}

void defer_interrupts() { is_deferred = true; }

bool is_stop_requested() { return requested_at.load(std::memory_order_relaxed) != 0; }

}  // namespace alula::cli
