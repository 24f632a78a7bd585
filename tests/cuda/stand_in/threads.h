#pragma once

#include <vector_types.h>

#include <functional>

namespace stand_in {

/// Whether work whose order CUDA leaves open runs from the first to the last, or backwards. The
/// variable STAND_IN_FORWARDS sets it, and no result may depend on it.
bool runs_forwards();

/// Calls `kernel` for each thread. It fails at a load or store that a GPU could not make.
void run_grid(const std::function<void()>& kernel, dim3 grid, dim3 block, bool has_barriers);

}  // namespace stand_in
