#pragma once

#include <string>
#include <vector>

namespace alula {

/// The instruction set that the kernels run on, such as "AVX2".
std::string simd_target();

/// All that this build can use on this CPU, best first.
std::vector<std::string> simd_targets();

/// Switches the whole process to one of those, or throws ConfigError. Not while kernels run.
void use_simd_target(const std::string& name);

/// Switches to the target that ALULA_SIMD names, if it is set. Only the first call does anything.
void use_simd_target_from_environment();

/// One core's multiply-add rate on the current target, measured for about that long.
double measure_peak_gflops(double seconds);

}  // namespace alula
