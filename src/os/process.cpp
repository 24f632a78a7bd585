#include "alula/detail/process.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <ctime>

#include "os/file.h"

namespace alula::detail {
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

int with_signals_handled(const std::function<int()>& work) {
  constexpr std::array kSignals = {SIGINT, SIGTERM, SIGHUP, SIGPIPE, SIGXFSZ};
  std::array<struct sigaction, kSignals.size()> previous{};
  is_deferred = false;
  requested_at = 0;
  for (std::size_t i = 0; i < kSignals.size(); ++i) {
    const int signal = kSignals[i];
    sigaction(signal, nullptr, &previous[i]);
    if (signal == SIGHUP && previous[i].sa_handler == SIG_IGN) continue;  // under nohup
    struct sigaction action {};
    action.sa_handler = signal == SIGPIPE || signal == SIGXFSZ ? SIG_IGN : on_interrupt;
    action.sa_flags = SA_RESTART;
    sigaction(signal, &action, nullptr);
  }
  const int status = work();
  for (std::size_t i = 0; i < kSignals.size(); ++i) sigaction(kSignals[i], &previous[i], nullptr);
  return status;
}

void defer_interrupts() { is_deferred = true; }

bool is_stop_requested() { return requested_at.load(std::memory_order_relaxed) != 0; }

void print(std::string_view text) {
  const bool is_written = std::fwrite(text.data(), 1, text.size(), stdout) == text.size();
  // A reader such as `head` may leave once it has seen enough.
  if ((!is_written || std::fflush(stdout) != 0) && errno != EPIPE) {
    throw_write_error("the standard output", errno);
  }
}

std::size_t terminal_columns() {
  const char* terminal = std::getenv("TERM");
  if (isatty(STDERR_FILENO) == 0 || (terminal && std::string_view(terminal) == "dumb")) return 0;
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

int fork_process() { return ::fork(); }

}  // namespace alula::detail
