#pragma once

#include <array>
#include <csignal>

namespace alula::cli {

/// While it lives, Ctrl-C, SIGTERM and a closed terminal end the program with kInterrupted, and a
/// closed pipe or a file size limit is an error of the write rather than the end of the process.
class SignalHandlers {
 public:
  SignalHandlers();
  ~SignalHandlers();
  SignalHandlers(const SignalHandlers&) = delete;
  SignalHandlers& operator=(const SignalHandlers&) = delete;

 private:
  static constexpr std::array kSignals = {SIGINT, SIGTERM, SIGHUP, SIGPIPE, SIGXFSZ};
  std::array<struct sigaction, kSignals.size()> previous_{};
};

/// From now on those signals only ask for a stop. Ctrl-C pressed again a while later still ends
/// the program at once.
void defer_interrupts();

bool is_stop_requested();

}  // namespace alula::cli
