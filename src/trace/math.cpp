// What each operation on traced numbers adds to the graph. A constant factor adds nothing: it rides
// along as the scale, until a sum takes it in.

#include "alula/math.h"

#include <algorithm>
#include <numbers>

#include "alula/differentiable.h"
#include "trace/graph.h"

namespace alula {

using trace::Graph, trace::Op, trace::checked_node, trace::is_constant, trace::scaled_node;

math::Traced detail::Context::normal() {
  Graph& graph = Graph::current();
  const int channel = draws / 2;
  const float side = draws++ % 2 == 0 ? -1 : 1;
  const math::Traced bits = graph.add({Op::kHash, {seed.node}, static_cast<float>(channel)});
  const math::Traced radius = graph.apply(Op::kRadius, bits);
  return radius * graph.add({Op::kWave, {bits.node}, side});
}

namespace math {
namespace {

/// A product joins a sum as its two factors, so that it takes no instruction of its own.
std::array<int, 2> factors(Traced value) {
  const trace::Node& node = Graph::current().nodes()[checked_node(value)];
  const bool is_product = node.op == Op::kTerms && node.c == 1 && node.d == 0;
  return is_product ? std::array{node.in[0], node.in[1]} : std::array{value.node, 0};
}

/// Further out, the node or the scale may overflow though their product does not.
bool is_extreme(float scale) { return std::abs(scale) < 1e-12F || std::abs(scale) > 1e12F; }

/// The same value with a scale of 1, unless it is a constant.
Traced unscaled(Traced value) {
  return is_constant(value) ? value : scaled_node(Graph::current().node_of(value));
}

Traced unary(Op op, Traced x, float (*plain)(float)) {
  return is_constant(x) ? plain(x.scale) : Graph::current().apply(op, x);
}

Traced binary(Op op, Traced a, Traced b, float of_constants) {
  return is_constant(a) && is_constant(b) ? of_constants : Graph::current().apply(op, a, b);
}

TracedFlag compare(Op op, Traced a, Traced b, bool of_constants) {
  return TracedFlag(binary(op, a, b, of_constants ? 1 : 0));
}

}  // namespace

Traced operator+(Traced a, Traced b) {
  if (a.scale == 0 || b.scale == 0) return a.scale == 0 ? b : a;
  if (checked_node(a) == checked_node(b)) return scaled_node(a.node, a.scale + b.scale);
  std::array first = factors(a);
  std::array second = factors(b);
  if (std::pair(first[1], first[0]) < std::pair(second[1], second[0])) {  // more factors first
    std::swap(first, second);
    std::swap(a, b);
  }
  return Graph::current().add(
      {Op::kTerms, {first[0], first[1], second[0], second[1]}, a.scale, b.scale});
}

Traced operator*(Traced a, Traced b) {
  if (a.scale == 0 || b.scale == 0) return 0;
  if (is_extreme(a.scale * b.scale)) {
    a = unscaled(a);
    b = unscaled(b);
  }
  const auto [low, high] = std::minmax({checked_node(a), checked_node(b)});
  const int node = low == 0 ? high : Graph::current().add({Op::kTerms, {low, high}, 1}).node;
  return scaled_node(node, a.scale * b.scale);
}

Traced operator/(Traced a, Traced b) {
  if (a.scale != 0 && is_extreme(a.scale / b.scale)) {
    a = unscaled(a);
    b = unscaled(b);
  }
  const float scale = a.scale / b.scale;
  if (is_constant(b) || a.scale == 0) return scaled_node(checked_node(a), scale);
  return Graph::current().apply(Op::kDivide, scaled_node(checked_node(a)),
                                scaled_node(checked_node(b))) *
         scale;
}

TracedFlag operator<(Traced a, Traced b) { return compare(Op::kLess, a, b, a.scale < b.scale); }
TracedFlag operator<=(Traced a, Traced b) {
  return compare(Op::kLessOrEqual, a, b, a.scale <= b.scale);
}
TracedFlag operator==(Traced a, Traced b) { return compare(Op::kEqual, a, b, a.scale == b.scale); }
TracedFlag operator!=(Traced a, Traced b) { return !(a == b); }
TracedFlag operator!(TracedFlag a) { return TracedFlag(1 - a.value); }
TracedFlag operator&&(TracedFlag a, TracedFlag b) { return TracedFlag(a.value * b.value); }
TracedFlag operator||(TracedFlag a, TracedFlag b) { return !(!a && !b); }

Traced select(TracedFlag flag, Traced a, Traced b) {
  if (is_constant(flag.value)) return flag.value.scale != 0 ? a : b;
  if (b.scale == 0) return trace::masked(a, flag.value);
  Graph& graph = Graph::current();
  return graph.add({Op::kSelect, {graph.node_of(a), graph.node_of(b), checked_node(flag.value)}});
}

Traced min(Traced a, Traced b) { return binary(Op::kMin, a, b, std::min(a.scale, b.scale)); }
Traced max(Traced a, Traced b) { return binary(Op::kMax, a, b, std::max(a.scale, b.scale)); }

Traced abs(Traced x) { return unary(Op::kAbs, x, ::fabsf); }
Traced sqrt(Traced x) { return unary(Op::kSqrt, x, ::sqrtf); }
Traced floor(Traced x) { return unary(Op::kFloor, x, ::floorf); }
Traced exp(Traced x) { return unary(Op::kExp, x, ::expf); }
Traced log(Traced x) { return unary(Op::kLog, x, ::logf); }
Traced sin(Traced x) { return unary(Op::kSin, x, ::sinf); }
Traced cos(Traced x) { return unary(Op::kCos, x, ::cosf); }
Traced atan(Traced x) { return unary(Op::kAtan, x, ::atanf); }
Traced tanh(Traced x) { return unary(Op::kTanh, x, ::tanhf); }
Traced tan(Traced x) { return sin(x) / cos(x); }

Traced pow(Traced base, Traced exponent) {
  const float n = exponent.scale;
  if (!is_constant(exponent) || n != std::floor(n) || std::isinf(n)) {
    const Traced of_zero = select(exponent < 0, HUGE_VALF, (exponent == 0).value);
    return select(base == 0, of_zero, exp(exponent * log(select(base == 0, 1, base))));
  }
  if (n <= 0) return n == 0 ? 1 : 1 / pow(base, -n);
  const Traced half = pow(base, std::floor(n / 2));
  return std::fmod(n, 2) == 0 ? half * half : half * half * base;
}

// The quotient stays within ±1, so that neither it nor its slope is singular on an axis.
Traced atan2(Traced y, Traced x) {
  constexpr float kPi = std::numbers::pi_v<float>;
  const TracedFlag is_steep = abs(x) < abs(y);
  const Traced larger = select(is_steep, y, x);
  const Traced angle = atan(select(is_steep, x, y) / select(larger == 0, 1, larger));
  const Traced half_turn = select(y < 0, -kPi, kPi);
  return select(is_steep, half_turn / 2 - angle, angle + select(x < 0, half_turn, 0));
}

}  // namespace math
}  // namespace alula
