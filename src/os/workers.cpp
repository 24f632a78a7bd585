#include "os/workers.h"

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
#include <csignal>
#include <cstdio>
#include <cstring>
#include <new>

#include "alula/errors.h"
#include "os/file.h"

namespace alula {
namespace {

using Status = JobResult::Status;

/// Memory that a worker shares with its parent. A message on their socket hands it over.
struct Slot {
  std::atomic<bool> must_stop = false;
  std::atomic<std::int64_t> steps = 0;
  std::optional<JobResult> result;
};

struct Unmap {
  void operator()(Slot* slot) const { ::munmap(slot, sizeof(Slot)); }
};

[[noreturn]] void throw_cannot_start() {
  throw Error(fmt::format("cannot start a process: {}; lower --jobs", std::strerror(errno)));
}

/// Runs `body` in a new process, which never returns into its parent's code.
pid_t spawn(const Workers::Program& program, const std::function<void()>& body) {
  std::fflush(nullptr);  // or both would write it
  const pid_t parent = ::getpid();
  const pid_t child = program.fork ? program.fork() : ::fork();
  if (child < 0) throw_cannot_start();
  if (child > 0) return child;
#ifdef __linux__
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);  // or a killed sweep's trials would keep their folders locked
#endif
  try {
    if (::getppid() == parent) body();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "alula: %s\n", error.what());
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

/// Moves all the bytes with `send` or `recv`, unless the other end is gone.
template <class Call, class Byte>
bool transfer(Call call, const Descriptor& socket, Byte* bytes, std::size_t size) {
  for (std::size_t done = 0; done < size;) {
    const ssize_t count = call(socket.get(), bytes + done, size - done, MSG_NOSIGNAL);
    if (count > 0) {
      done += count;
    } else if (count == 0 || errno != EINTR) {
      return false;
    }
  }
  return true;
}

void send_text(const Descriptor& socket, const std::string& text) {
  const std::size_t size = text.size();
  transfer(::send, socket, reinterpret_cast<const char*>(&size), sizeof(size));
  transfer(::send, socket, text.data(), size);
}

bool receive_text(const Descriptor& socket, std::string& text) {
  std::size_t size = 0;
  if (!transfer(::recv, socket, reinterpret_cast<char*>(&size), sizeof(size))) return false;
  text.resize(size);
  return transfer(::recv, socket, text.data(), size);
}

void stop_on_signals(Slot& slot) {
  static std::atomic<bool>* must_stop = nullptr;
  must_stop = &slot.must_stop;
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    if (std::signal(signal, [](int) { *must_stop = true; }) == SIG_IGN) {
      std::signal(signal, SIG_IGN);  // as under nohup
    }
  }
}

JobResult attempt(const Workers::Program& program, const std::string& job, Slot& slot) {
  const std::int64_t earlier_steps = slot.steps;
  const auto should_stop = [&](std::int64_t steps) {
    slot.steps.store(earlier_steps + steps, std::memory_order_relaxed);
    return slot.must_stop.load(std::memory_order_relaxed);
  };
  try {
    return should_stop(0) ? Status::kStopped : program.run(job, should_stop);
  } catch (const ConfigError& error) {
    return {Status::kRefused, error.what()};
  } catch (const FileError& error) {
    return {Status::kRefused, error.what()};
  } catch (const std::bad_alloc&) {
    return {Status::kFailed, "out of memory; lower --jobs"};
  } catch (const std::exception& error) {
    return {Status::kFailed, *error.what() != 0 ? error.what() : "an error without a message"};
  }
}

std::string describe_death(int status) {
  if (!WIFSIGNALED(status)) return "its process ended early";
  const int signal = WTERMSIG(status);
  return fmt::format("its process was ended by signal {} ({}){}", signal, ::strsignal(signal),
                     signal == SIGKILL ? "; if memory ran out, lower --jobs" : "");
}

void run_in_a_process(const Workers::Program& program, const std::string& job, Slot& slot) {
  slot.result.reset();
  try {
    const int status = wait_for(spawn(program, [&] {
      slot.result = attempt(program, job, slot);
      if (program.clean_up) program.clean_up();
    }));
    if (!slot.result) slot.result.emplace(Status::kFailed, describe_death(status));
  } catch (const Error& error) {
    slot.result.emplace(Status::kFailed, error.what());
  }
}

}  // namespace

JobResult::JobResult(Status how, std::string_view text, double number)
    : status(how), value(number) {
  text.remove_prefix(text.size() - std::min(text.size(), message.size() - 1));
  text.copy(message.data(), text.size());
}

struct Workers::Worker {
  explicit Worker(const Program& program) {
    void* memory =
        ::mmap(nullptr, sizeof(Slot), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) throw_cannot_start();
    slot.reset(new (memory) Slot);
    std::array<int, 2> ends{};
    if (::socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) != 0) throw_cannot_start();
    socket = Descriptor(ends[0]);
    const Descriptor far_end(ends[1]);
    process = spawn(program, [&] {
      ::close(socket.release());
      ::dup2(STDERR_FILENO, STDOUT_FILENO);  // what an environment prints is not the result
      stop_on_signals(*slot);
      for (std::string job; receive_text(far_end, job); send_text(far_end, "")) {
        run_in_a_process(program, job, *slot);
      }
    });
  }

  ~Worker() {
    ::shutdown(socket.get(), SHUT_RDWR);  // later workers hold copies, so closing would not do
    wait_for(process);
  }

  std::unique_ptr<Slot, Unmap> slot;
  Descriptor socket;
  pid_t process;
  int job_id = -1;  // while idle
};

Workers::Workers(int count, const Program& program) {
  for (int i = 0; i < count; ++i) workers_.push_back(std::make_unique<Worker>(program));
}

Workers::~Workers() { stop(); }

void Workers::start(int id, const std::string& job) {
  Worker& worker = **std::ranges::find(workers_, -1, &Worker::job_id);
  worker.job_id = id;
  send_text(worker.socket, job);  // `wait` notices a worker that is gone
}

std::optional<JobResult> Workers::wait(int milliseconds) {
  std::vector<pollfd> sockets;
  for (const auto& worker : workers_) sockets.push_back({worker->socket.get(), POLLIN, 0});
  if (::poll(sockets.data(), sockets.size(), milliseconds) <= 0) return std::nullopt;
  const auto ready = std::ranges::find_if(sockets, [](pollfd each) { return each.revents != 0; });
  Worker& worker = *workers_[ready - sockets.begin()];
  if (std::string nothing; !receive_text(worker.socket, nothing)) {
    throw Error("a process of the sweep was killed; the same command finishes what is missing");
  }
  worker.slot->result->id = std::exchange(worker.job_id, -1);
  return worker.slot->result;
}

void Workers::stop() {
  for (const auto& worker : workers_) worker->slot->must_stop = true;
}

std::int64_t Workers::steps() const {
  std::int64_t steps = 0;
  for (const auto& worker : workers_) steps += worker->slot->steps;
  return steps;
}

}  // namespace alula
