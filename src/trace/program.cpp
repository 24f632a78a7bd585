#include "trace/program.h"

#include <algorithm>

#include "alula/errors.h"

namespace alula::trace {
namespace {

Op instruction_for(const Node& node) {
  if (node.op != Op::kTerms || node.in[3] != 0) return node.op;
  if (node.in[1] != 0 && node.in[2] != 0 && node.d == 1) return Op::kAccumulate;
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
  std::ranges::reverse(order);  // rising rows, for the prefetcher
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
  order.insert(order.end(), stores.rbegin(), stores.rend());
  return order;
}

}  // namespace

Program::Program(const Graph& graph) {
  const std::vector<Node>& nodes = graph.nodes();
  std::vector<int> uses = count_uses(nodes);
  std::vector<std::uint32_t> slot_of(nodes.size());
  std::vector<std::uint32_t> free_slots;
  for (const int index : schedule(nodes, uses)) {
    const Node& node = nodes[index];
    std::array<std::uint64_t, 4> in{};
    for (std::size_t k = 0; k < node.in.size(); ++k) {
      const int input = node.in[k];
      in[k] = slot_of[input];
      if (input != 0 && --uses[input] == 0) free_slots.push_back(slot_of[input]);
    }
    const auto move = [&](Moves& moves, std::uint32_t slot) {
      moves.at(static_cast<std::size_t>(node.c))
          .push_back({static_cast<std::uint32_t>(node.d), slot});
    };
    if (node.op == Op::kStore) {
      move(stores, slot_of[node.in[0]]);
      continue;
    }
    if (free_slots.empty()) free_slots.push_back(slots++);
    if (slots > 1 << 16) throw ConfigError("the task's equations hold over 65,536 numbers at once");
    const std::uint32_t to = slot_of[index] = free_slots.back();
    free_slots.pop_back();
    if (node.op == Op::kLoad) {
      move(loads, to);
      continue;
    }
    instructions.push_back({to | in[0] << 16U | in[1] << 32U | in[2] << 48U, node.c, node.d,
                            static_cast<std::uint32_t>(in[3])});
    const Op op = instruction_for(node);
    if (runs.empty() || runs.back().op != op) runs.push_back({op, 0});
    ++runs.back().count;
  }
}

}  // namespace alula::trace
