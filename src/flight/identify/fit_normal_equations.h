#pragma once

#include <cmath>
#include <vector>

namespace alula::flight::fitting {

/// AᵀA x = Aᵀy, of a linear least-squares problem.
struct NormalEquations {
  explicit NormalEquations(std::size_t unknowns)
      : left(unknowns, std::vector<double>(unknowns)), right(unknowns) {}

  /// By elimination. An unknown that the earlier ones leave nothing to tell is 0.
  std::vector<double> solved() const {
    NormalEquations work = *this;
    const std::size_t count = right.size();
    const auto is_told = [&](std::size_t i) {
      return work.left[i][i] > 1e-11 * left[i][i] + 1e-30;
    };
    for (std::size_t pivot = 0; pivot < count; ++pivot) {
      if (!is_told(pivot)) continue;
      for (std::size_t row = pivot + 1; row < count; ++row) {
        const double factor = work.left[row][pivot] / work.left[pivot][pivot];
        for (std::size_t i = pivot; i < count; ++i)
          work.left[row][i] -= factor * work.left[pivot][i];
        work.right[row] -= factor * work.right[pivot];
      }
    }
    std::vector<double> unknowns(count);
    for (std::size_t row = count; row-- > 0;) {
      if (!is_told(row)) continue;
      double rest = work.right[row];
      for (std::size_t i = row + 1; i < count; ++i) rest -= work.left[row][i] * unknowns[i];
      unknowns[row] = rest / work.left[row][row];
    }
    return unknowns;
  }

  std::vector<std::vector<double>> left;
  std::vector<double> right;
};

}  // namespace alula::flight::fitting
