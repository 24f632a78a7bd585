#include "trace/adjoint.h"

#include <algorithm>

namespace alula::trace {
namespace {

bool is_choice(Op op) {
  return op == Op::kSelect || op == Op::kMask || op == Op::kMin || op == Op::kMax;
}

/// Per node, whether it may be infinite or NaN while all outputs are sound: it follows a division,
/// root or logarithm, and a choice may leave that out on every way to an output.
std::vector<bool> find_singular(std::span<const Node> nodes, std::span<const Traced> seeds) {
  std::vector<bool> always_counts(nodes.size());
  for (std::size_t i = nodes.size() - 1; i > 0; --i) {
    if (seeds[i].scale != 0) always_counts[i] = true;
    if (!always_counts[i] || is_choice(nodes[i].op)) continue;
    for (const int input : nodes[i].smooth_inputs()) always_counts[input] = true;
  }
  std::vector<bool> is_singular(nodes.size());
  for (std::size_t i = 1; i < nodes.size(); ++i) {
    const Op op = nodes[i].op;
    is_singular[i] =
        !always_counts[i] &&
        (op == Op::kDivide || op == Op::kSqrt || op == Op::kLog ||
         std::ranges::any_of(nodes[i].in, [&](int input) -> bool { return is_singular[input]; }));
  }
  return is_singular;
}

}  // namespace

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
  for (const auto& [before, after] : state) link(checked_node(after), before.node);

  const auto reach = [count](std::span<const Traced> from, const auto& edges) {
    std::vector<bool> is_reached(count);
    std::vector<int> open;
    for (const Traced& value : from) open.push_back(checked_node(value));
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
  const std::vector<bool> is_singular =
      find_singular(std::span(graph_.nodes()).first(gradients_.size()), gradients_);
  for (int index = static_cast<int>(gradients_.size()) - 1; index > 0; --index) {
    if (gradients_[index].scale != 0) propagate(index, gradients_[index], is_singular[index]);
  }
}

// A slope that may be infinite is masked by g, so that the side which `select` leaves out is free
// to divide by zero.
void Adjoint::propagate(int index, Traced g, bool is_singular) {
  const Node node = graph_.nodes()[index];
  const Traced result = scaled_node(index);
  const Traced a = scaled_node(node.in[0]);
  const Traced b = scaled_node(node.in[1]);
  const Traced x = scaled_node(node.in[2]);
  const auto through = [&](Traced input, Traced slope) {
    if (!is_wanted(input)) return;
    add(input, is_singular && !is_constant(slope) ? masked(g * slope, g) : g * slope);
  };
  const auto through_product = [&](Traced first, Traced second, float factor) {
    if (first.node == second.node) return through(first, 2 * factor * first);
    through(first, factor * second);
    through(second, factor * first);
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
      return through(a, result);
    case Op::kLog:
      return add(a, masked(g / a, g));
    case Op::kSin:
      return through(a, cos(a));
    case Op::kCos:
      return through(a, -sin(a));
    case Op::kAtan:
      return through(a, 1 / (1 + a * a));
    case Op::kTanh:
      return through(a, 1 - result * result);
    default:
      return;
  }
}

}  // namespace alula::trace
