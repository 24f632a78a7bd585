#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "trace/graph.h"

namespace alula::trace {

/// An instruction works on a block of environments, which repays the cost of reading it.
inline constexpr int kWideBlock = 32;
inline constexpr int kNarrowBlock = 16;

/// Rows of a block's floats, aligned to a cache line, that a program loads and stores.
struct Port {
  float* data;
  std::ptrdiff_t stride;
};

/// What a graph stores, as instructions on numbered slots. It loads everything before it stores
/// anything, so that it can change a state in place.
struct Program {
#pragma pack(push, 4)
  /// Loads are what limits the interpreter, so one of them fetches the usual four slots.
  struct Instruction {
    std::uint64_t slots;  // 16 bits each, from the lowest: the result, a, b and x
    float c;
    float d;
    std::uint32_t y;
  };
#pragma pack(pop)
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
  /// Throws ConfigError if it needs more slots than an instruction can name.
  explicit Program(const Graph& graph);

  /// `block` is one of the two above, and `scratch` has `slots` rows of it.
  void run(std::span<const Port> ports, float* scratch, int block) const;

  Moves loads;
  std::vector<Instruction> instructions;
  std::vector<Run> runs;
  Moves stores;
  int slots = 0;
};

}  // namespace alula::trace
