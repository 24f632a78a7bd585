#pragma once

#include <string>
#include <vector>

#include "alula/state.h"
#include "core/matrix.h"

namespace alula {

/// Where one array lies in a flat buffer. Parameters, gradients and Adam's moments share it.
struct Block {
  std::size_t offset = 0;
  int rows = 0;
  int cols = 0;

  template <class T>
  MatrixView<T> in(T* buffer) const {
    return {buffer + offset, rows, cols};
  }
};

/// The named blocks of a flat buffer. Each starts on a cache line; the gaps stay zero.
class Layout {
 public:
  /// Weight decay tells these apart.
  enum class Role { kInputWeight, kHiddenWeight, kOutputWeight, kVector };

  struct Entry {
    std::string name;
    Role role;
    Block block;
  };

  /// The first weight matrix is the input layer's, unless it is the output layer's too.
  Block add_weight(std::string name, int inputs, int outputs, bool is_output = false);
  Block add_vector(std::string name, int size);

  std::size_t size() const { return size_; }
  const std::vector<Entry>& entries() const { return entries_; }

  /// Empty if there is none of that name.
  Block find(const std::string& name) const;

  /// Lists the blocks of `buffer`, with weights transposed into PyTorch's layout.
  void list_state(StateList& state, const std::string& prefix, float* buffer) const;

 private:
  Block add(std::string name, Role role, int rows, int cols);

  std::vector<Entry> entries_;
  std::size_t size_ = 0;
};

}  // namespace alula
