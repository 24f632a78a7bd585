#include "trace/graph.h"

#include <atomic>
#include <bit>
#include <cmath>
#include <utility>

#include "alula/errors.h"

namespace alula::trace {
namespace {

thread_local Graph* current_graph = nullptr;
std::atomic<unsigned> graphs_made = 0;

[[noreturn]] void refuse_stale_number() {
  throw ConfigError("a traced number was used outside the call that it was given to");
}

}  // namespace

std::span<const int> Node::smooth_inputs() const {
  if (op >= Op::kFloor) return {};
  return std::span(in).first(op == Op::kMask ? 1 : (op == Op::kSelect ? 2 : 4));
}

Graph::Graph()
    : outer_(std::exchange(current_graph, this)),
      serial_(++graphs_made),
      nodes_(1),
      buckets_(1 << 12) {}

Graph::~Graph() { current_graph = outer_; }

Graph& Graph::current() {
  if (current_graph == nullptr) refuse_stale_number();
  return *current_graph;
}

int& Graph::bucket_of(const Node& node) {
  std::uint64_t hash = static_cast<std::uint64_t>(node.op);
  for (const int part : {node.in[0], node.in[1], node.in[2], node.in[3], std::bit_cast<int>(node.c),
                         std::bit_cast<int>(node.d)}) {
    hash = (std::rotl(hash, 29) ^ static_cast<std::uint32_t>(part)) * 0x9e3779b97f4a7c15U;
  }
  for (hash >>= 32U;; ++hash) {
    int& bucket = buckets_[hash & (buckets_.size() - 1)];
    if (bucket == 0 || nodes_[bucket] == node) return bucket;
  }
}

Traced Graph::add(const Node& node) {
  const int count = static_cast<int>(nodes_.size());
  if (2 * nodes_.size() > buckets_.size()) {
    buckets_.assign(4 * buckets_.size(), 0);
    for (int i = 1; i < count; ++i) bucket_of(nodes_[i]) = i;
  }
  int& bucket = bucket_of(node);
  if (bucket == 0) {
    bucket = count;
    nodes_.push_back(node);
  }
  return scaled_node(bucket);
}

int Graph::node_of(Traced value) {
  if (checked_node(value) != 0 && value.scale == 1) return value.node;
  return add({Op::kTerms, {value.node}, value.scale}).node;
}

Traced Graph::load(int port, int row) {
  return add({Op::kLoad, {}, static_cast<float>(port), static_cast<float>(row)});
}

void Graph::store(int port, int row, Traced value) {
  const Node unchanged{Op::kLoad, {}, static_cast<float>(port), static_cast<float>(row)};
  const int node = node_of(value);
  if (nodes_[node] != unchanged) add({Op::kStore, {node}, unchanged.c, unchanged.d});
}

Traced scaled_node(int node, float scale) {
  Traced value = scale;
  if (node == 0 || scale == 0) return value;
  value.node = node;
  value.record = Graph::current().serial();
  return value;
}

int checked_node(Traced value) {
  if (value.node == kBeyondSpan) {
    throw ConfigError("the task reads more of its action or observation than its spec() declares");
  }
  if (value.node != 0 && value.record != Graph::current().serial()) refuse_stale_number();
  return value.node;
}

Traced masked(Traced value, Traced gate) {
  if (value.scale == 0 || is_constant(gate)) return gate.scale != 0 ? value : 0;
  Graph& graph = Graph::current();
  if (!std::isfinite(value.scale)) value = scaled_node(graph.node_of(value));  // 0 × ∞ is NaN
  return graph.add(
             {Op::kMask, {graph.node_of(scaled_node(checked_node(value))), checked_node(gate)}}) *
         value.scale;
}

}  // namespace alula::trace
