#include "trace/program.h"

#include <algorithm>
#include <limits>

#include "alula/errors.h"

namespace alula::trace {
namespace {

Op instruction_for(const Node& node) {
  if (node.op != Op::kTerms || node.in[3] != 0) return node.op;
  if (node.in[1] != 0) return node.in[2] != 0 ? Op::kProductSum : Op::kProduct;
  if (node.in[0] != 0) return node.in[2] != 0 ? Op::kSum : Op::kAffine;
  return Op::kConstant;
}

/// How often each node is read on the way to a store.
std::vector<int> count_uses(const std::vector<Node>& nodes) {
  std::vector<int> uses(nodes.size());
  for (std::size_t i = nodes.size() - 1; i > 0; --i) {
    if (nodes[i].op == Op::kStore) uses[i] = 1;
    if (uses[i] == 0) continue;
    for (const int input : nodes[i].in) ++uses[input];
  }
  return uses;
}

/// Brings instructions of one kind together. A run of them costs one jump that the processor may
/// mispredict, and since none waits for another, they overlap.
std::vector<int> schedule(const std::vector<Node>& nodes, const std::vector<int>& uses) {
  constexpr std::size_t kLookahead = 96;  // further, and too many slots are in use at once

  std::vector<int> order;
  std::vector<int> waiting;  // the next one last
  std::vector<int> stores;
  std::vector<bool> is_done(nodes.size());
  is_done[0] = true;
  for (int i = static_cast<int>(nodes.size()) - 1; i > 0; --i) {
    if (uses[i] == 0) continue;
    is_done[i] = nodes[i].op == Op::kLoad;
    (is_done[i] ? order : (nodes[i].op == Op::kStore ? stores : waiting)).push_back(i);
  }
  while (!waiting.empty()) {
    const Op op = instruction_for(nodes[waiting.back()]);
    const std::size_t first = order.size();
    const std::size_t horizon = waiting.size() - std::min(waiting.size(), kLookahead);
    for (std::size_t k = waiting.size(); k-- > horizon;) {
      const Node& node = nodes[waiting[k]];
      if (instruction_for(node) != op) continue;
      if (!std::ranges::all_of(node.in, [&](int input) -> bool { return is_done[input]; }))
        continue;
      order.push_back(waiting[k]);
      waiting.erase(waiting.begin() + static_cast<std::ptrdiff_t>(k));
    }
    for (std::size_t k = first; k < order.size(); ++k) is_done[order[k]] = true;
  }
  order.insert(order.end(), stores.begin(), stores.end());
  return order;
}

std::uint16_t narrow(double index) {
  if (index <= std::numeric_limits<std::uint16_t>::max()) return static_cast<std::uint16_t>(index);
  throw ConfigError("the task's equations hold more than 65,535 numbers at once");
}

}  // namespace

Program::Program(const Graph& graph) {
  const std::vector<Node>& nodes = graph.nodes();
  std::vector<int> uses = count_uses(nodes);
  std::vector<std::uint16_t> slot_of(nodes.size());
  std::vector<std::uint16_t> free_slots;
  for (const int index : schedule(nodes, uses)) {
    const Node& node = nodes[index];
    Instruction instruction{node.c, node.d, 0, {}};
    for (std::size_t k = 0; k < node.in.size(); ++k) {
      const int input = node.in[k];
      instruction.in[k] = slot_of[input];
      if (input != 0 && --uses[input] == 0) free_slots.push_back(slot_of[input]);
    }
    if (node.op == Op::kLoad || node.op == Op::kStore) {
      instruction.in[2] = narrow(node.c);
      instruction.in[3] = narrow(node.d);
    }
    if (node.op != Op::kStore) {
      if (free_slots.empty()) free_slots.push_back(narrow(slots++));
      instruction.to = slot_of[index] = free_slots.back();
      free_slots.pop_back();
    }
    instructions.push_back(instruction);
    const Op op = instruction_for(node);
    if (runs.empty() || runs.back().op != op) runs.push_back({op, 0});
    ++runs.back().count;
  }
}

std::vector<int> Program::loads(int port) const {
  std::vector<int> rows;
  const bool has_any = !runs.empty() && runs.front().op == Op::kLoad;
  for (const Instruction& load : std::span(instructions).first(has_any ? runs.front().count : 0)) {
    if (load.in[2] == port) rows.push_back(load.in[3]);
  }
  return rows;
}

}  // namespace alula::trace
