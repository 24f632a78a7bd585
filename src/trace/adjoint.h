#pragma once

#include <span>
#include <vector>

#include "trace/graph.h"

namespace alula::trace {

/// A number of the state before a step and after it.
struct Carried {
  Traced before;
  Traced after;
};

/// Per node, whether it lies on a smooth path from one of `causes` to one of `effects`, over any
/// number of steps. No other node needs a gradient.
std::vector<bool> find_between(const Graph& graph, std::span<const Traced> causes,
                               std::span<const Traced> effects, std::span<const Carried> state);

/// Reverse-mode differentiation, which adds its own arithmetic to the graph.
class Adjoint {
 public:
  Adjoint(Graph& graph, std::vector<bool> is_wanted)
      : graph_(graph), is_wanted_(std::move(is_wanted)), gradients_(is_wanted_.size()) {}

  bool is_wanted(Traced value) const { return is_wanted_[value.node]; }
  void add(Traced value, Traced gradient);

  /// Call it once all outputs have their gradients.
  void propagate();

  /// Of an input.
  Traced gradient(Traced value) const { return gradients_[value.node]; }

 private:
  void propagate(int index, Traced g, bool is_singular);

  Graph& graph_;
  std::vector<bool> is_wanted_;
  std::vector<Traced> gradients_;
};

}  // namespace alula::trace
