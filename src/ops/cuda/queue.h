#pragma once

#include <array>
#include <compare>
#include <cstddef>
#include <span>
#include <variant>
#include <vector>

#include "ops/wide_kernel.h"

namespace alula::cuda {

/// Work for a GPU, taken down to be sent at once. What kernels capture lies apart from the steps,
/// so that updates with other rates, keys and rows have equal steps, and can share a graph.
class Queue {
 public:
  static constexpr std::size_t kNoParts = -1;

  struct Launch {
    const char* entry;
    std::array<int, 2> grid;
    std::array<int, 2> block;
    std::size_t closure;  // in the captures
    int rows;
    int cols;
    std::size_t parts = kNoParts;  // in the scratch space
    std::size_t new_parts = kNoParts;
    auto operator<=>(const Launch&) const = default;
  };

  /// c (+)= a · b, with rows contiguous.
  struct Product {
    struct Factor {
      const float* data;
      int stride;
      bool is_transposed;
      auto operator<=>(const Factor&) const = default;
    };
    Factor a, b;
    float* c;
    int stride, rows, cols, depth;
    bool adds, in_bf16;
    auto operator<=>(const Product&) const = default;
  };

  struct Copy {
    std::size_t from;  // in the captures
    std::size_t bytes;
    void* to;
    auto operator<=>(const Copy&) const = default;
  };

  struct Wait {
    int for_lane;
    auto operator<=>(const Wait&) const = default;
  };

  /// Steps of one lane run in their order, and lanes side by side.
  struct Step {
    int lane;
    std::variant<Launch, Product, Copy, Wait> work;
    auto operator<=>(const Step&) const = default;
  };

  void add(const WideKernel& kernel);
  void add_upload(const void* host, std::size_t bytes, void* to);
  void clear();

  int lane = 0;  // of the steps that are added
  std::vector<Step> steps;
  std::vector<std::byte> captures;
  std::size_t scratch_bytes = 0;

 private:
  std::size_t capture(const void* data, std::size_t bytes);
  void add_sums(Launch launch, std::size_t sum_bytes);
};

}  // namespace alula::cuda
