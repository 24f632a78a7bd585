#include "nn/layout.h"

#include <algorithm>
#include <utility>

#include "core/buffer.h"

namespace alula {

Block Layout::add_weight(std::string name, int inputs, int outputs, bool is_output) {
  const Role inner = entries_.empty() ? Role::kInputWeight : Role::kHiddenWeight;
  return add(std::move(name), is_output ? Role::kOutputWeight : inner, inputs, outputs);
}

Block Layout::add_vector(std::string name, int size) {
  return add(std::move(name), Role::kVector, 1, size);
}

Block Layout::add(std::string name, Role role, int rows, int cols) {
  constexpr std::size_t kLine = kCacheLine / sizeof(float);
  const Block block{size_, rows, cols};
  size_ += (static_cast<std::size_t>(rows) * cols + kLine - 1) / kLine * kLine;
  entries_.push_back({std::move(name), role, block});
  return block;
}

Block Layout::find(const std::string& name) const {
  const auto entry = std::find_if(entries_.begin(), entries_.end(),
                                  [&](const Entry& other) { return other.name == name; });
  return entry == entries_.end() ? Block{} : entry->block;
}

void Layout::list_state(StateList& state, const std::string& prefix, float* buffer) const {
  for (const auto& [name, role, block] : entries_) {
    state.add(prefix + name, block.in(buffer).flat());
    if (role == Role::kVector) continue;
    set_shape(state, block.cols, block.rows);
    state.arrays().back().row_stride = sizeof(float);
    state.arrays().back().col_stride = sizeof(float) * block.cols;
  }
}

}  // namespace alula
