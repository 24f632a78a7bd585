#include "trace/adjoint.h"

#include <algorithm>

namespace alula::trace {

std::vector<bool> find_between(const Graph& graph, std::span<const Traced> causes,
                               std::span<const Traced> effects, std::span<const Carried> state) {
  const std::size_t count = graph.nodes().size();
  std::vector<std::vector<int>> inputs(count);
  std::vector<std::vector<int>> users(count);
  const auto link = [&](int input, int user) {
    if (input == 0 || user == 0) return;
    inputs[user].push_back(input);
    users[input].push_back(user);
  };
  for (std::size_t i = 0; i < count; ++i) {
    for (const int input : graph.nodes()[i].smooth_inputs()) link(input, static_cast<int>(i));
  }
  for (const auto& [before, after] : state) link(after.node, before.node);

  const auto reach = [count](std::span<const Traced> from, const auto& edges) {
    std::vector<bool> is_reached(count);
    std::vector<int> open;
    for (const Traced& value : from) open.push_back(value.node);
    while (!open.empty()) {
      const int node = open.back();
      open.pop_back();
      if (node == 0 || is_reached[node]) continue;
      is_reached[node] = true;
      open.insert(open.end(), edges[node].begin(), edges[node].end());
    }
    return is_reached;
  };
  std::vector<bool> is_between = reach(causes, users);
  const std::vector<bool> has_effect = reach(effects, inputs);
  for (std::size_t i = 0; i < count; ++i) is_between[i] = is_between[i] && has_effect[i];
  return is_between;
}

void Adjoint::add(Traced value, Traced gradient) {
  if (is_wanted(value)) gradients_[value.node] += gradient * value.scale;
}

void Adjoint::propagate() {
  for (int index = static_cast<int>(gradients_.size()) - 1; index > 0; --index) {
    if (gradients_[index].scale != 0) propagate(index, gradients_[index]);
  }
}

// A slope that may be infinite is masked by g, so that the side which `select` leaves out is free
// to divide by zero.
void Adjoint::propagate(int index, Traced g) {
  const Node node = graph_.nodes()[index];
  const Traced result = scaled_node(index);
  const Traced a = scaled_node(node.in[0]);
  const Traced b = scaled_node(node.in[1]);
  const Traced x = scaled_node(node.in[2]);
  const auto through_product = [&](Traced first, Traced second, float factor) {
    if (first.node == second.node) return add(first, 2 * factor * g * first);
    add(first, factor * g * second);
    add(second, factor * g * first);
  };
  const auto through_choice = [&](Traced is_first) {
    add(a, masked(g, is_first));
    add(b, masked(g, 1 - is_first));
  };
  switch (node.op) {
    case Op::kTerms:
      through_product(a, b, node.c);
      return through_product(x, scaled_node(node.in[3]), node.d);
    case Op::kDivide:
      add(a, masked(g / b, g));
      return add(b, -masked(g / b * result, g));
    case Op::kMin:
    case Op::kMax:
      return through_choice((result == a).value);
    case Op::kSelect:
      return through_choice(x);
    case Op::kMask:
      return add(a, masked(g, b));
    case Op::kAbs:
      return add(a, g * ((a > 0).value - (a < 0).value));
    case Op::kSqrt:
      return add(a, masked(g / (2 * result), (result > 0).value));
    case Op::kExp:
      return add(a, g * result);
    case Op::kLog:
      return add(a, masked(g / a, g));
    case Op::kSin:
      return add(a, g * cos(a));
    case Op::kCos:
      return add(a, -g * sin(a));
    case Op::kAtan:
      return add(a, g / (1 + a * a));
    case Op::kTanh:
      return add(a, g * (1 - result * result));
    default:
      return;
  }
}

}  // namespace alula::trace
