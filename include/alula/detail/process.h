#pragma once

// What a program needs of the operating system. It may change in any release.

#include <cstddef>
#include <functional>
#include <span>
#include <string_view>

namespace alula::detail {

inline constexpr int kInterrupted = 130;

/// While `work` runs, Ctrl-C, SIGTERM and a closed terminal end the process with kInterrupted, and
/// a closed pipe or a file size limit is an error of the write. `work` must not throw.
int with_signals_handled(const std::function<int()>& work);

/// From now on those signals only ask for a stop. Ctrl-C pressed again a while later still ends
/// the process at once.
void defer_interrupts();
bool is_stop_requested();

/// To stdout. Throws WriteError, for instance if the disk is full.
void print(std::string_view text);

/// The width of stderr, or 0 unless it is a terminal that can redraw a line.
std::size_t terminal_columns();

/// fork(2).
int fork_process();

/// The processes of an MPI job, for calls that all of them make together. Sizes are in bytes, one
/// for each rank, and the ranks' pieces of a buffer follow each other.
class Collectives {
 public:
  virtual ~Collectives() = default;

  virtual int rank() const = 0;
  virtual int size() const = 0;

  /// From rank 0.
  virtual void broadcast(std::span<std::byte> bytes) = 0;

  /// Each rank has filled in its own piece, and gets the others.
  virtual void all_gather(std::span<std::byte> pieces, std::span<const int> sizes) = 0;

  virtual void all_to_all(std::span<std::byte> sent, std::span<const int> sent_sizes,
                          std::span<std::byte> received, std::span<const int> received_sizes) = 0;

  /// Every rank calls it last. One that exits without it ends the job.
  virtual void finish() = 0;
};

}  // namespace alula::detail
