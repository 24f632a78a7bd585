#pragma once

#include <array>
#include <span>
#include <type_traits>

#include "alula/math.h"

// Vectors and rotations, over a plain or a traced number.

namespace alula::flight {

template <class T>
using Scalar = std::type_identity_t<T>;  // takes whatever converts to T

template <class T>
struct Vector {
  T x, y, z;

  static Vector of(const std::array<float, 3>& a) { return {a[0], a[1], a[2]}; }

  friend Vector operator+(const Vector& a, const Vector& b) {
    return {a.x + b.x, a.y + b.y, a.z + b.z};
  }
  friend Vector operator-(const Vector& a, const Vector& b) {
    return {a.x - b.x, a.y - b.y, a.z - b.z};
  }
  friend Vector operator*(T s, const Vector& a) { return {s * a.x, s * a.y, s * a.z}; }
};

template <class T>
T dot(const Vector<T>& a, const Vector<T>& b) {
  return a.x * b.x + a.y * b.y + a.z * b.z;
}

template <class T>
Vector<T> cross(const Vector<T>& a, const Vector<T>& b) {
  return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

template <class T>
T length(const Vector<T>& a) {
  return math::sqrt(dot(a, a));
}

/// False for NaN too.
template <class T>
math::Flag<T> is_within(const Vector<T>& a, float limit) {
  return math::abs(a.x) <= limit && math::abs(a.y) <= limit && math::abs(a.z) <= limit;
}

/// Three draws from the standard normal distribution.
template <class Source>
auto normal_vector(Source& source) {
  return Vector<decltype(source.normal())>{source.normal(), source.normal(), source.normal()};
}

template <class T>
struct Matrix3x3 {
  Vector<T> x, y, z;  // rows

  static Matrix3x3 of(const std::array<std::array<float, 3>, 3>& m) {
    return {Vector<T>::of(m[0]), Vector<T>::of(m[1]), Vector<T>::of(m[2])};
  }

  Vector<T> times(const Vector<T>& a) const { return {dot(x, a), dot(y, a), dot(z, a)}; }
  Vector<T> transposed_times(const Vector<T>& a) const { return a.x * x + a.y * y + a.z * z; }
};

template <class T>
struct Quaternion {
  T w;
  Vector<T> v;

  friend Quaternion operator+(const Quaternion& a, const Quaternion& b) {
    return {a.w + b.w, a.v + b.v};
  }
  friend Quaternion operator*(T s, const Quaternion& a) { return {s * a.w, s * a.v}; }
  friend Quaternion operator*(const Quaternion& a, const Quaternion& b) {
    return {a.w * b.w - dot(a.v, b.v), cross(a.v, b.v) + a.w * b.v + b.w * a.v};
  }

  Quaternion normalized() const { return 1 / math::sqrt(w * w + dot(v, v)) * *this; }

  /// Turned by a small angle about the body's axes.
  Quaternion nudged(const Vector<T>& angle) const {
    return (*this * Quaternion{1, 0.5F * angle}).normalized();
  }

  /// From body to world.
  Matrix3x3<T> rotation() const {
    const auto [x, y, z] = v;
    return {{1 - 2 * (y * y + z * z), 2 * (x * y - w * z), 2 * (x * z + w * y)},
            {2 * (x * y + w * z), 1 - 2 * (x * x + z * z), 2 * (y * z - w * x)},
            {2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)}};
  }
};

/// Fills a row of numbers from its start.
template <class T>
struct RowWriter {
  T* next;

  void put(const T& number) { *next++ = number; }
  void put(const Vector<T>& a) {
    for (const T& number : {a.x, a.y, a.z}) put(number);
  }
  void put(const T* first, int count) {
    for (int i = 0; i < count; ++i) put(first[i]);
  }
};

/// For StateList::add.
template <class Floats>
std::span<float> as_floats(Floats& object) {
  return {reinterpret_cast<float*>(&object), sizeof(object) / (sizeof(float))};
}

}  // namespace alula::flight
