#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "trace/graph.h"

namespace alula::trace {

/// An instruction works on this many environments, which repays the cost of reading it.
inline constexpr int kBlock = 32;

/// Rows of kBlock floats, aligned to a cache line, that a program loads and stores.
struct Port {
  float* data;
  std::ptrdiff_t stride = kBlock;
};

/// What a graph stores, as instructions on numbered slots. It loads everything before it stores
/// anything, so that it can change a state in place.
struct Program {
  struct Instruction {
    float c;
    float d;
    std::uint16_t to;
    std::array<std::uint16_t, 4> in;  // a load or store has its port and row in the last two
  };
  struct Run {
    Op op;
    int count;
  };

  Program() = default;
  /// Throws ConfigError if it needs more slots or rows than an instruction can name.
  explicit Program(const Graph& graph);

  /// The rows of that port which it loads.
  std::vector<int> loads(int port) const;

  /// `scratch` has `slots` rows.
  void run(std::span<const Port> ports, float* scratch) const;

  std::vector<Instruction> instructions;
  std::vector<Run> runs;
  int slots = 0;
};

}  // namespace alula::trace
