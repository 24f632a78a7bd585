#pragma once

#include <string>
#include <vector>

#include "ops/backend.h"

// Only a build with ALULA_CUDA defines these.

namespace alula::cuda {

/// None where there is no driver.
std::vector<std::string> gpu_names();

/// Throws ConfigError if there is no such GPU.
Backend open_gpu(int index);

/// What a GPU has been asked for so far.
struct Traffic {
  double kernels = 0;
  double products = 0;
  double graphs = 0;
  double captures = 0;  // of graphs
  double bytes_up = 0;
  double bytes_down = 0;
  double waits = 0;  // for results
};

/// Of a device from open_gpu.
Traffic traffic_of(const Device& gpu);

}  // namespace alula::cuda
