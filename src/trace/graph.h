#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "alula/math.h"

namespace alula::trace {

using math::Traced;

/// The operands are a, b, x, y, and the constants c and d. A flag is 0 or 1.
enum class Op : std::int32_t {
  kTerms,  // c a b + d x y, where an absent operand is 1
  // The same in a program, by which operands there are.
  kConstant,
  kAffine,
  kSum,
  kProduct,
  kProductSum,
  kAccumulate,  // that with d = 1

  kDivide,
  kMin,
  kMax,
  kSelect,  // x ≠ 0 ? a : b
  kMask,    // b ≠ 0 ? a : 0
  kAbs,
  kSqrt,
  kExp,
  kLog,
  kSin,
  kCos,
  kAtan,
  kTanh,

  // No gradient passes through those from here on.
  kFloor,
  kLess,
  kLessOrEqual,
  kEqual,
  kLoad,   // row d of port c
  kStore,  // a goes there

  // These take and give the bits of integers.
  kIncrement,
  kToFloat,
  kSeed,    // a hash of the keys a and b and the step x
  kHash,    // of the seed a and the channel c
  kRadius,  // Box and Muller's two factors, from one hash; c = ±1 picks one of the pair
  kWave,
};

struct Node {
  Op op = Op::kTerms;
  std::array<int, 4> in{};  // earlier nodes; 0 for none
  float c = 0;
  float d = 0;

  /// The operands that a gradient passes to.
  std::span<const int> smooth_inputs() const;

  bool operator==(const Node&) const = default;
};

/// Takes down what this thread does with traced numbers while it lives. Equal work is noted once,
/// and constants are folded.
class Graph {
 public:
  Graph();
  ~Graph();
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;

  /// Throws ConfigError if there is none.
  static Graph& current();

  unsigned serial() const { return serial_; }
  const std::vector<Node>& nodes() const { return nodes_; }

  Traced add(const Node& node);
  Traced apply(Op op, Traced a) { return add({op, {node_of(a)}}); }
  Traced apply(Op op, Traced a, Traced b) { return add({op, {node_of(a), node_of(b)}}); }

  /// A node that holds the value itself, its scale included.
  int node_of(Traced value);

  Traced load(int port, int row);
  void store(int port, int row, Traced value);

 private:
  int& bucket_of(const Node& node);

  Graph* outer_;
  unsigned serial_;
  std::vector<Node> nodes_;
  std::vector<int> buckets_;  // open addressing, 0 for free
};

Traced scaled_node(int node, float scale = 1);

/// The node of what lies after the spans that a task is given.
inline constexpr int kBeyondSpan = -1;

/// Its node. Throws ConfigError if that is not in the current graph.
int checked_node(Traced value);

inline bool is_constant(Traced value) { return value.node == 0; }

/// `value` where `gate` is not 0. Unlike a product, it also stops a NaN.
Traced masked(Traced value, Traced gate);

}  // namespace alula::trace
