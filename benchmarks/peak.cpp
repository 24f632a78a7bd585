// Prints the SIMD target, and one core's multiply-add rate on it in GFLOP/s.

#include <cstdio>

#include "ops/cpu/target.h"

int main() {
  const double gflops = alula::measure_peak_gflops(0.2);
  std::printf("%s %.2f\n", alula::simd_target().c_str(), gflops);
}
