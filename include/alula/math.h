#pragma once

#include <cmath>
#include <type_traits>

/// What a differentiable task computes with. Each function takes plain numbers and traced ones.
namespace alula::math {

/// A number that records what is done with it. Alula runs a task's equations once on these, and
/// compiles the record and its derivative. It means nothing outside that call.
struct Traced {
  Traced() = default;
  template <class Number, class = std::enable_if_t<std::is_arithmetic_v<Number>>>
  Traced(Number constant) : scale(static_cast<float>(constant)) {}  // implicit, as between numbers

  // For Alula's own use: the value is scale × node, and node 0 is the number 1.
  int node = 0;
  float scale = 0;
  unsigned record = 0;  // which one the node is in
};

/// What comparing traced numbers gives.
struct TracedFlag {
  TracedFlag(bool constant = false) : value(constant) {}  // implicit, as for a bool
  explicit TracedFlag(Traced zero_or_one) : value(zero_or_one) {}

  explicit operator bool() const = delete;  // `if` cannot test the state: use math::select

  Traced value;  // for Alula's own use
};

/// `bool` for a plain number.
template <class T>
using Flag = std::conditional_t<std::is_arithmetic_v<T>, bool, TracedFlag>;

Traced operator+(Traced a, Traced b);
Traced operator*(Traced a, Traced b);
Traced operator/(Traced a, Traced b);
inline Traced operator+(Traced a) { return a; }
inline Traced operator-(Traced a) { return a * -1; }
inline Traced operator-(Traced a, Traced b) { return a + -b; }
inline Traced& operator+=(Traced& a, Traced b) { return a = a + b; }
inline Traced& operator-=(Traced& a, Traced b) { return a = a - b; }
inline Traced& operator*=(Traced& a, Traced b) { return a = a * b; }
inline Traced& operator/=(Traced& a, Traced b) { return a = a / b; }

TracedFlag operator<(Traced a, Traced b);
TracedFlag operator<=(Traced a, Traced b);
inline TracedFlag operator>(Traced a, Traced b) { return b < a; }
inline TracedFlag operator>=(Traced a, Traced b) { return b <= a; }
TracedFlag operator==(Traced a, Traced b);
TracedFlag operator!=(Traced a, Traced b);
TracedFlag operator!(TracedFlag a);
TracedFlag operator&&(TracedFlag a, TracedFlag b);
TracedFlag operator||(TracedFlag a, TracedFlag b);
inline TracedFlag operator&&(bool a, TracedFlag b) { return TracedFlag(a) && b; }
inline TracedFlag operator&&(TracedFlag a, bool b) { return b && a; }
inline TracedFlag operator||(bool a, TracedFlag b) { return TracedFlag(a) || b; }
inline TracedFlag operator||(TracedFlag a, bool b) { return b || a; }

using std::abs, std::sqrt, std::floor, std::exp, std::log, std::pow;
using std::sin, std::cos, std::tan, std::atan, std::atan2, std::tanh;

Traced abs(Traced x);
Traced sqrt(Traced x);  ///< Its slope at 0 counts as 0, so that a length may vanish.
Traced floor(Traced x);
Traced exp(Traced x);
Traced log(Traced x);
Traced pow(Traced base, Traced exponent);  ///< A negative base needs a whole, constant exponent.
Traced sin(Traced x);
Traced cos(Traced x);
Traced tan(Traced x);
Traced atan(Traced x);
Traced atan2(Traced y, Traced x);
Traced tanh(Traced x);

/// `flag ? a : b`, but both are computed.
Traced select(TracedFlag flag, Traced a, Traced b);
Traced min(Traced a, Traced b);
Traced max(Traced a, Traced b);

template <class A, class B>
requires std::is_arithmetic_v<A> && std::is_arithmetic_v<B>
constexpr std::common_type_t<A, B> select(bool flag, A a, B b) { return flag ? a : b; }

template <class A, class B>
requires std::is_arithmetic_v<A> && std::is_arithmetic_v<B>
constexpr auto min(A a, B b) { return select(b < a, b, a); }

template <class A, class B>
requires std::is_arithmetic_v<A> && std::is_arithmetic_v<B>
constexpr auto max(A a, B b) { return select(a < b, b, a); }

template <class T, class Low, class High>
constexpr auto clamp(T x, Low low, High high) {
  return math::min(math::max(x, low), high);
}

}  // namespace alula::math
