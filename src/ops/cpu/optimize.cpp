#include "ops/cpu/cpu_device.h"

#include "ops/cpu/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/cpu/optimize.cpp"
#include <hwy/foreach_target.h>

#include "ops/cpu/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace alula::HWY_NAMESPACE {

float sum_of_squares(std::span<const float> values) {
  constexpr std::size_t kChains = 4;  // independent sums hide the latency
  Vec sums[kChains] = {zeros(), zeros(), zeros(), zeros()};
  for (; values.size() >= kChains * kLanes; values = values.subspan(kChains * kLanes)) {
    for (std::size_t i = 0; i < kChains; ++i) {
      const Vec x = AllLanes::load(&values[i * kLanes]);
      sums[i] = hn::MulAdd(x, x, sums[i]);
    }
  }
  for_each_vector(values.size(), [&](std::size_t i, auto lanes) HWY_ATTR {
    const Vec x = lanes.load(&values[i]);
    sums[0] = hn::MulAdd(x, x, sums[0]);
  });
  return sum_lanes(hn::Add(hn::Add(sums[0], sums[1]), hn::Add(sums[2], sums[3])));
}

void adam(const AdamStep step, std::span<const float> gradient, std::span<float> mean,
          std::span<float> square, std::span<float> parameters) {
  for_each_vector(gradient.size(), [=](std::size_t i, auto lanes) HWY_ATTR {
    const Vec scaled = hn::Mul(lanes.load(&gradient[i]), splat(step.gradient_scale));
    const Vec g = hn::Min(hn::Max(scaled, splat(-step.gradient_limit)), splat(step.gradient_limit));
    const Vec m = hn::MulAdd(lanes.load(&mean[i]), splat(step.beta1),
                             hn::Mul(g, splat(step.one_minus_beta1)));
    const Vec v = hn::MulAdd(lanes.load(&square[i]), splat(step.beta2),
                             hn::Mul(hn::Mul(g, splat(step.one_minus_beta2)), g));
    const Vec direction = hn::Div(m, hn::Add(hn::Sqrt(v), splat(step.epsilon)));
    lanes.store(m, &mean[i]);
    lanes.store(v, &square[i]);
    lanes.store(hn::NegMulAdd(direction, splat(step.step_size), lanes.load(&parameters[i])),
                &parameters[i]);
  });
}

void polyak(float tau, std::span<const float> source, std::span<float> target) {
  for_each_vector(source.size(), [=](std::size_t i, auto lanes) HWY_ATTR {
    const Vec old = lanes.load(&target[i]);
    lanes.store(hn::MulAdd(lanes.load(&source[i]), splat(tau), hn::NegMulAdd(old, splat(tau), old)),
                &target[i]);
  });
}

}  // namespace alula::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace alula {

HWY_EXPORT(sum_of_squares);
HWY_EXPORT(adam);
HWY_EXPORT(polyak);

void CpuDevice::sum_of_squares(std::span<const float> values, float* to) {
  *to = HWY_DYNAMIC_DISPATCH(sum_of_squares)(values);
}

void CpuDevice::adam(const AdamStep* step, std::span<const float> gradient, std::span<float> mean,
                     std::span<float> square, std::span<float> parameters) {
  if (step->is_due) HWY_DYNAMIC_DISPATCH(adam)(*step, gradient, mean, square, parameters);
}

void CpuDevice::polyak(float tau, std::span<const float> source, std::span<float> target) {
  HWY_DYNAMIC_DISPATCH(polyak)(tau, source, target);
}

}  // namespace alula
#endif
