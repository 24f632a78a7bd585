#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <string_view>
#include <utility>

#include "alula/state.h"
#include "core/matrix.h"

namespace alula {

inline constexpr std::size_t kCacheLine = 64;

/// Zeroed bytes on cache lines of their own. A large block takes up memory only as it is written.
void* allocate_zeroed(std::size_t bytes);
void release(void* block, std::size_t bytes) noexcept;

/// A zero-initialised array of fixed size.
template <class T>
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(std::size_t size)
      : data_(static_cast<T*>(allocate_zeroed(size * sizeof(T)))), size_(size) {}
  Buffer(const Buffer& other) : Buffer(other.size_) { std::copy_n(other.data_, size_, data_); }
  Buffer(Buffer&& other) noexcept
      : data_(std::exchange(other.data_, nullptr)), size_(std::exchange(other.size_, 0)) {}
  Buffer& operator=(Buffer other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    return *this;
  }
  ~Buffer() { release(data_, size_ * sizeof(T)); }

  T* data() { return data_; }
  const T* data() const { return data_; }
  std::size_t size() const { return size_; }
  T& operator[](std::size_t index) { return data_[index]; }
  const T& operator[](std::size_t index) const { return data_[index]; }
  T* begin() { return data_; }
  T* end() { return data_ + size_; }
  const T* begin() const { return data_; }
  const T* end() const { return data_ + size_; }

  std::span<T> first(std::size_t count) { return std::span<T>(*this).first(count); }
  std::span<const T> first(std::size_t count) const {
    return std::span<const T>(*this).first(count);
  }
  void fill(T value) { std::fill_n(data_, size_, value); }

 private:
  T* data_ = nullptr;
  std::size_t size_ = 0;
};

/// Marks the array added last as rows × cols.
void set_shape(StateList& state, std::size_t rows, std::size_t cols);

/// A matrix that owns its elements.
class MatrixBuffer {
 public:
  MatrixBuffer() = default;
  MatrixBuffer(int rows, int cols)
      : values_(static_cast<std::size_t>(rows) * cols), rows_(rows), cols_(cols) {}

  int rows() const { return rows_; }
  int cols() const { return cols_; }
  Matrix view() { return {values_.data(), rows_, cols_}; }
  ConstMatrix view() const { return {values_.data(), rows_, cols_}; }
  Matrix top(int rows) { return view().top(rows); }
  ConstMatrix top(int rows) const { return view().top(rows); }
  float* row(int index) { return view().row(index); }
  const float* row(int index) const { return view().row(index); }
  std::span<float> flat() { return values_; }

  void add_to(StateList& state, std::string_view name) {
    state.add(name, values_);
    set_shape(state, rows_, cols_);
  }

 private:
  Buffer<float> values_;
  int rows_ = 0;
  int cols_ = 0;
};

}  // namespace alula
