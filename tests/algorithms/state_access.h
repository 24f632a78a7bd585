#pragma once

#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

#include "alula/state.h"

namespace alula {

/// Reads and writes listed arrays by name, in the order in which a file holds them.
class StateAccess {
 public:
  template <class... Owners>
  explicit StateAccess(Owners&... owners) {
    (owners.list_state(state_), ...);
  }

  /// For arrays in `memory`, uses those in a copy of it.
  void redirect(std::span<std::byte> memory, std::byte* copy) {
    for (detail::StateArray& array : state_.arrays()) {
      if (array.data >= memory.data() && array.data <= &memory.back()) {
        array.data = copy + (array.data - memory.data());
      }
    }
  }

  std::vector<double> read(const std::string& name) {
    std::vector<double> values;
    visit(find(name), [&](auto element) { values.push_back(static_cast<double>(element)); });
    return values;
  }

  void write(const std::string& name, const std::vector<double>& values) {
    const detail::StateArray& array = find(name);
    if (values.size() != array.rows * array.cols) throw std::logic_error("wrong size for " + name);
    auto next = values.begin();
    visit(array, [&]<class T>(T& element) { element = static_cast<T>(*next++); });
  }

  /// All arrays whose names start like that, one after the other.
  std::vector<double> read_all(const std::string& prefix = "") {
    std::vector<double> values;
    for (const detail::StateArray& array : state_.arrays()) {
      if (!array.name.starts_with(prefix)) continue;
      visit(array, [&](auto element) { values.push_back(static_cast<double>(element)); });
    }
    if (values.empty()) throw std::logic_error("no state starts with " + prefix);
    return values;
  }

 private:
  const detail::StateArray& find(const std::string& name) {
    for (const detail::StateArray& array : state_.arrays()) {
      if (array.name == name) return array;
    }
    throw std::logic_error("no state is named " + name);
  }

  template <class Use>
  static void visit(const detail::StateArray& array, const Use& use) {
    using enum detail::ElementType;
    for (std::size_t r = 0; r < array.rows; ++r) {
      for (std::size_t c = 0; c < array.cols; ++c) {
        void* at = array.data + r * array.row_stride + c * array.col_stride;
        if (array.type == kF32) use(*static_cast<float*>(at));
        if (array.type == kF64) use(*static_cast<double*>(at));
        if (array.type == kU8) use(*static_cast<std::uint8_t*>(at));
        if (array.type == kI32) use(*static_cast<std::int32_t*>(at));
        if (array.type == kU32) use(*static_cast<std::uint32_t*>(at));
        if (array.type == kI64) use(*static_cast<std::int64_t*>(at));
        if (array.type == kU64) use(*static_cast<std::uint64_t*>(at));
      }
    }
  }

  StateList state_;
};

}  // namespace alula
