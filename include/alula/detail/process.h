#pragma once

// What a program needs of the operating system. It may change in any release.

#include <cstddef>
#include <functional>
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

}  // namespace alula::detail
