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
    std::uint32_t to;  // in floats from the first slot, as are the operands
    std::array<std::uint32_t, 4> in;
  };
  struct Move {
    std::uint32_t row;
    std::uint32_t slot;
  };
  using Moves = std::array<std::vector<Move>, 4>;  // by port
  struct Run {
    Op op;
    int count;
  };

  Program() = default;
  explicit Program(const Graph& graph);

  /// `scratch` has `slots` rows.
  void run(std::span<const Port> ports, float* scratch) const;

  Moves loads;
  std::vector<Instruction> instructions;
  std::vector<Run> runs;
  Moves stores;
  int slots = 0;
};

}  // namespace alula::trace
