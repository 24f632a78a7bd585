// Runs a command, then prints its wall time in seconds and its peak memory in bytes. A process
// inherits its parent's peak, so a large parent such as Python cannot measure a small child.

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>

int main(int argc, char** argv) {
  if (argc < 2) {
    std::fputs("usage: bench_process COMMAND [ARGUMENT]...\n", stderr);
    return 2;
  }
  const auto start = std::chrono::steady_clock::now();
  const pid_t child = fork();
  if (child == 0) execvp(argv[1], argv + 1);
  int status = 0;
  rusage usage{};
  if (child <= 0 || wait4(child, &status, 0, &usage) < 0) {
    std::perror(argv[1]);
    return 1;
  }
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
#ifdef __APPLE__
  constexpr long kBytesPerUnit = 1;
#else
  constexpr long kBytesPerUnit = 1024;
#endif
  std::printf("%.6f %ld\n", elapsed.count(), usage.ru_maxrss * kBytesPerUnit);
  return WIFEXITED(status) ? WEXITSTATUS(status) : 1;
}
