#pragma once

#include "mcu/recipe.h"
#include "tasks/simulation.h"

namespace alula {

/// A differentiable task as a recipe holds it: its programs, on just the rows of state that they
/// use, and starts for its episodes.
class PackedEquations {
 public:
  PackedEquations(Simulated& task, const Settings& settings, bool with_privileged);

  mcu::Recipe::Equations view() const;

 private:
  void drop_unused_rows(int count);
  void draw_starts(Simulated& task, std::uint64_t seed);

  std::array<trace::Program, 3> programs_;  // step, observe and backward
  std::vector<int> rows_;                   // of the task's state
  int easier_starts_;
  std::vector<float> starts_;
};

}  // namespace alula
