#include "sweep_workers.h"

#include <fmt/format.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/prctl.h>
#endif

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <new>

#include "alula/errors.h"
#include "io/file.h"
#include "output.h"
#include "signals.h"

namespace alula::cli {
namespace {

/// Memory that a worker shares with the program. A byte on their socket hands it over.
struct Slot {
  std::atomic<bool> must_stop = false;
  std::atomic<std::int64_t> steps = 0;
  bool has_outcome = false;
  Outcome outcome;
};

struct Unmap {
  void operator()(Slot* slot) const { ::munmap(slot, sizeof(Slot)); }
};

[[noreturn]] void throw_cannot_start() {
  throw Error(fmt::format("cannot start a process: {}; lower --jobs", std::strerror(errno)));
}

/// Runs `body` in a new process, which never returns into its parent's code.
pid_t spawn(const Hooks& hooks, const std::function<void()>& body) {
  const pid_t parent = ::getpid();
  const pid_t child = hooks.fork ? hooks.fork() : ::fork();
  if (child < 0) throw_cannot_start();
  if (child > 0) return child;
#ifdef __linux__
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);  // or a killed sweep's trials would keep their folders locked
#endif
  try {
    if (::getppid() == parent) body();
  } catch (const std::exception& error) {
    note(fmt::format("alula: {}", error.what()));
  } catch (...) {
    ::_exit(1);
  }
  std::fflush(nullptr);
  ::_exit(0);
}

int wait_for(pid_t child) {
  int status = 0;
  while (::waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  return status;
}

// These two rely on SignalHandlers, which restarts calls and ignores a closed pipe.
bool send_byte(const Descriptor& socket) { return ::write(socket.get(), "!", 1) == 1; }

bool receive_byte(const Descriptor& socket) {
  char byte = 0;
  return ::read(socket.get(), &byte, 1) == 1;
}

Outcome failure(std::string_view text, Outcome::State state = Outcome::State::kFailed) {
  Outcome outcome{.state = state};
  outcome.set_text(text.empty() ? "an error without a message" : text);
  return outcome;
}

Outcome attempt(const Workers::Work& work, Job job, Slot& slot) {
  const std::int64_t earlier_steps = slot.steps;
  const auto should_stop = [&](std::int64_t steps) {
    slot.steps.store(earlier_steps + steps, std::memory_order_relaxed);
    return slot.must_stop.load(std::memory_order_relaxed) || is_stop_requested();
  };
  try {
    return should_stop(0) ? Outcome{.state = Outcome::State::kStopped} : work(job, should_stop);
  } catch (const ConfigError& error) {
    return failure(error.what(), Outcome::State::kRefused);
  } catch (const FileError& error) {
    return failure(error.what(), Outcome::State::kRefused);
  } catch (const std::bad_alloc&) {
    return failure("out of memory; lower --jobs");
  } catch (const std::exception& error) {
    return failure(error.what());
  }
}

std::string describe_death(int status) {
  if (!WIFSIGNALED(status)) return "its process ended early";
  const int signal = WTERMSIG(status);
  return fmt::format("its process was ended by signal {} ({}){}", signal, ::strsignal(signal),
                     signal == SIGKILL ? "; if memory ran out, lower --jobs" : "");
}

void run_in_a_process(const Workers::Work& work, const Hooks& hooks, Slot& slot) {
  const Job job = slot.outcome.job;
  slot.has_outcome = false;
  try {
    const int status = wait_for(spawn(hooks, [&] {
      slot.outcome = attempt(work, job, slot);
      slot.has_outcome = true;
      if (hooks.close_envs) hooks.close_envs();
    }));
    if (!slot.has_outcome) slot.outcome = failure(describe_death(status));
  } catch (const Error& error) {
    slot.outcome = failure(error.what());
  }
  slot.outcome.job = job;
}

}  // namespace

void Outcome::set_text(std::string_view text) {
  text.remove_prefix(text.size() - std::min(text.size(), message.size() - 1));
  message.fill(0);
  text.copy(message.data(), text.size());
}

class Workers::Worker {
 public:
  Worker(const Work& work, const Hooks& hooks) {
    void* memory =
        ::mmap(nullptr, sizeof(Slot), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) throw_cannot_start();
    slot.reset(new (memory) Slot);
    std::array<int, 2> ends{};
    if (::socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) != 0) throw_cannot_start();
    socket = Descriptor(ends[0]);
    const Descriptor far_end(ends[1]);
    process_ = spawn(hooks, [&] {
      ::close(socket.release());
      ::dup2(STDERR_FILENO, STDOUT_FILENO);  // what an environment prints is not the result
      while (receive_byte(far_end)) {
        run_in_a_process(work, hooks, *slot);
        send_byte(far_end);
      }
    });
  }

  ~Worker() {
    ::shutdown(socket.get(), SHUT_RDWR);  // later workers hold copies, so closing would not do
    wait_for(process_);
  }

  std::unique_ptr<Slot, Unmap> slot;
  Descriptor socket;
  bool is_busy = false;

 private:
  pid_t process_;
};

Workers::Workers(int count, const Work& work, const Hooks& hooks) {
  for (int i = 0; i < count; ++i) workers_.push_back(std::make_unique<Worker>(work, hooks));
}

Workers::~Workers() { stop(); }

void Workers::start(Job job) {
  Worker& worker = **std::ranges::find(workers_, false, &Worker::is_busy);
  worker.is_busy = true;
  worker.slot->outcome.job = job;
  send_byte(worker.socket);  // `wait` notices a worker that is gone
}

std::optional<Outcome> Workers::wait(int milliseconds) {
  std::vector<pollfd> sockets;
  for (const auto& worker : workers_) sockets.push_back({worker->socket.get(), POLLIN, 0});
  if (::poll(sockets.data(), sockets.size(), milliseconds) <= 0) return std::nullopt;
  const auto ready = std::ranges::find_if(sockets, [](pollfd each) { return each.revents != 0; });
  Worker& worker = *workers_[ready - sockets.begin()];
  if (!receive_byte(worker.socket)) {
    throw Error("a process of the sweep was killed; the same command finishes what is missing");
  }
  worker.is_busy = false;
  return worker.slot->outcome;
}

void Workers::stop() {
  for (const auto& worker : workers_) worker->slot->must_stop = true;
}

std::int64_t Workers::steps() const {
  std::int64_t steps = 0;
  for (const auto& worker : workers_) steps += worker->slot->steps;
  return steps;
}

}  // namespace alula::cli
