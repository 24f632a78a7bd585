// Prints the SIMD target, and one core's multiply-add rate on it in GFLOP/s.

#include <cstdio>

#include "kernels/target.h"

int main() {
  const double gflops = alula::kernels::measure_peak_gflops(0.2);
  std::printf("%s %.2f\n", alula::kernels::simd_target().c_str(), gflops);
}
