// Times the three products of a square layer, ours in turns with the CBLAS's if one is linked.
// Operands have no zeros to skip, and there is no bias or activation to fuse.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <utility>
#include <vector>

#include "alula/random.h"
#include "core/arena.h"
#include "ops/cpu/bf16.h"
#include "ops/cpu/blas.h"
#include "ops/cpu/target.h"

namespace {

using alula::Operand;
using alula::Product;
using Multiply = void (*)(const Product&);

double measure_gflops(Multiply multiply, const Product& product) {
  using Clock = std::chrono::steady_clock;
  const double operations = 2.0 * static_cast<double>(product.c.size()) * product.depth;
  const int repeats = std::max(1, static_cast<int>(1e8 / operations));
  const auto start = Clock::now();
  for (int i = 0; i < repeats; ++i) multiply(product);
  return operations * repeats /
         std::chrono::duration<double, std::nano>(Clock::now() - start).count();
}

void print_medians(const std::vector<Multiply>& candidates, const Product& product) {
  constexpr int kRounds = 15;
  std::vector<std::array<double, kRounds>> rates(candidates.size());
  for (int round = 0; round < kRounds; ++round) {
    for (std::size_t i = 0; i < candidates.size(); ++i) {
      rates[i].at(round) = measure_gflops(candidates[i], product);
    }
  }
  const char* separator = " ";
  for (auto& rate : rates) {
    std::sort(rate.begin(), rate.end());
    fmt::print("{}{:.0f}", std::exchange(separator, " / "), rate[kRounds / 2]);
  }
  fmt::print(" |");
}

alula::Matrix random_matrix(int rows, int cols, alula::Arena& arena, alula::Random& random) {
  const alula::Matrix matrix = arena.matrix(rows, cols);
  for (float& value : matrix.flat()) value = random.uniform(-1, 1);
  return matrix;
}

}  // namespace

int main() {
  fmt::print("GFLOP/s on {}: ours", alula::simd_target());
  std::vector<Multiply> candidates = {alula::multiply};
  if (alula::has_blas()) {
    candidates.push_back(alula::multiply_with_blas);
    fmt::print(" / CBLAS");
  }
  if (alula::has_native_bf16()) {
    candidates.push_back(alula::multiply_bf16);
    fmt::print(" / bf16");
  }
  fmt::print("\n\n| Layer | Rows | Forward | Input gradient | Weight gradient |\n");
  fmt::print("|---|---|---|---|---|\n");

  alula::Random random(1);
  std::vector<std::byte> storage(16 << 20);
  for (int width = 16; width <= 1024; width *= 2) {
    for (const int rows : {64, 256}) {
      alula::Arena arena(storage);  // for rows that start on cache lines, as in a learner
      const Operand x{random_matrix(rows, width, arena, random).data, width, 1};
      const Operand dy{random_matrix(rows, width, arena, random).data, width, 1};
      const Operand w{random_matrix(width, width, arena, random).data, width, 1};
      const alula::Matrix result = arena.matrix(std::max(rows, width), width);
      fmt::print("| {0} × {0} | {1} |", width, rows);
      print_medians(candidates, {x, w, width, result.top(rows)});
      print_medians(candidates, {dy, w.transposed(), width, result.top(rows)});
      print_medians(candidates, {x.transposed(), dy, rows, result.top(width)});
      fmt::print("\n");
    }
  }
}
