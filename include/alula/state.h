#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace alula {

namespace detail {

enum class ElementType { kU8, kI32, kU32, kI64, kU64, kF32, kF64 };

template <class T>
constexpr ElementType element_type() {
  static_assert(std::is_arithmetic_v<T> && sizeof(T) != 2 && sizeof(T) <= 8,
                "state is made of bool, float, double and integers of 8, 32 or 64 bits");
  if (std::is_floating_point_v<T>) return sizeof(T) == 4 ? ElementType::kF32 : ElementType::kF64;
  if (sizeof(T) == 1) return ElementType::kU8;
  if (sizeof(T) == 4) return std::is_signed_v<T> ? ElementType::kI32 : ElementType::kU32;
  return std::is_signed_v<T> ? ElementType::kI64 : ElementType::kU64;
}

/// Where one named array lives in memory. A file holds it as rows × cols, row by row.
struct StateArray {
  std::string name;
  ElementType type = ElementType::kF32;
  std::byte* data = nullptr;
  bool is_matrix = false;  // otherwise one row, stored with one dimension
  std::size_t rows = 1;
  std::size_t cols = 0;
  std::size_t row_stride = 0;  // in bytes
  std::size_t col_stride = 0;  // in bytes
  std::size_t max_rows = 1;    // above `rows` for a buffer that is still filling
  bool is_growing = false;     // a file may hold any number of rows up to max_rows
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();
};

}  // namespace detail

/// The variables that a checkpoint saves and restores in place. An object lists them once.
class StateList {
 public:
  template <class T>
  void add(std::string_view name, std::span<T> values) {
    detail::StateArray& array = arrays_.emplace_back();
    array.name = prefix_ + std::string(name);
    array.type = detail::element_type<T>();
    array.data = reinterpret_cast<std::byte*>(values.data());
    array.cols = values.size();
    array.row_stride = values.size_bytes();
    array.col_stride = sizeof(T);
    if (std::is_same_v<T, bool>) require_range(0, 1);
  }

  /// Adds a number, or an array or vector of numbers whose size never changes.
  template <class T>
  void add(std::string_view name, T& value) {
    if constexpr (std::is_arithmetic_v<T>) {
      add(name, std::span<T>(&value, 1));
    } else if constexpr (requires { value.list_state(*this); }) {
      const std::size_t outer_length = prefix_.size();
      prefix_.append(name).push_back('.');
      value.list_state(*this);
      prefix_.resize(outer_length);
    } else {
      add(name, std::span(std::data(value), std::size(value)));
    }
  }

  /// Refuses a file in which the array added last leaves [low, high]. Use it for every index.
  void require_range(double low, double high) {
    arrays_.back().low = low;
    arrays_.back().high = high;
  }

  /// For Alula's own use.
  std::vector<detail::StateArray>& arrays() { return arrays_; }

 private:
  std::string prefix_;
  std::vector<detail::StateArray> arrays_;
};

}  // namespace alula
