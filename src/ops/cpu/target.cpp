#include "ops/cpu/target.h"

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <mutex>

#include "alula/errors.h"
#include "ops/cpu/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/cpu/target.cpp"
#include <hwy/foreach_target.h>

#include "ops/cpu/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace alula::HWY_NAMESPACE {

std::int64_t running_target() { return HWY_TARGET; }

/// Runs independent multiply-adds on registers alone, and returns their floating-point operations.
double saturate_multipliers(int rounds, volatile float* keep_alive) {
  constexpr int kChains = HWY_ARCH_ARM_A64 || kLanes == 16 ? 24 : 12;
  const Vec half = splat(*keep_alive);
  Vec sums[kChains];
  for (int i = 0; i < kChains; ++i) sums[i] = splat(static_cast<float>(i));
  for (int round = 0; round < rounds; ++round) {
    HWY_UNROLL(24)
    for (Vec& sum : sums) sum = hn::MulAdd(sum, half, half);
  }
  Vec total = zeros();
  for (const Vec& sum : sums) total = hn::Add(total, sum);
  *keep_alive = sum_lanes(total);
  return 2.0 * rounds * kChains * kLanes;
}

}  // namespace alula::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace alula {

HWY_EXPORT(running_target);
HWY_EXPORT(saturate_multipliers);

namespace {

std::string name_of_target(std::int64_t target) {
  return target == HWY_AVX3 ? "AVX512" : hwy::TargetName(target);
}

/// As they were before any was switched off. A lower bit is a better target.
const std::vector<std::int64_t>& usable_targets() {
  static const std::vector<std::int64_t> targets = hwy::SupportedAndGeneratedTargets();
  return targets;
}

}  // namespace

std::string simd_target() {
  use_simd_target_from_environment();
  return name_of_target(HWY_DYNAMIC_DISPATCH(running_target)());
}

std::vector<std::string> simd_targets() {
  std::vector<std::string> names;
  for (const std::int64_t target : usable_targets()) names.push_back(name_of_target(target));
  return names;
}

void use_simd_target(const std::string& name) {
  std::string choices;
  for (const std::int64_t target : usable_targets()) {
    if (name_of_target(target) == name) return hwy::GetChosenTarget().Update(target);
    choices += " " + name_of_target(target);
  }
  throw ConfigError("this CPU and build have no SIMD target '" + name + "'; ALULA_SIMD may be" +
                    choices);
}

void use_simd_target_from_environment() {
  static std::mutex mutex;
  static bool is_done = false;
  const std::lock_guard lock(mutex);
  if (is_done) return;
  const char* name = std::getenv("ALULA_SIMD");
  if (name != nullptr && *name != '\0') use_simd_target(name);
  is_done = true;
}

double measure_peak_gflops(double seconds) {
  using Clock = std::chrono::steady_clock;
  constexpr int kRounds = 2'000'000;  // a few milliseconds
  use_simd_target_from_environment();
  const auto end = Clock::now() + std::chrono::duration<double>(seconds);
  std::vector<double> rates;
  do {
    volatile float half = 0.5F;
    const auto start = Clock::now();
    const double operations = HWY_DYNAMIC_DISPATCH(saturate_multipliers)(kRounds, &half);
    rates.push_back(operations /
                    std::chrono::duration<double, std::nano>(Clock::now() - start).count());
  } while (Clock::now() < end);
  std::sort(rates.begin(), rates.end());
  return rates[rates.size() / 2];
}

}  // namespace alula
#endif
