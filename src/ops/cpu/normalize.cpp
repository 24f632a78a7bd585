#include "ops/cpu/cpu_device.h"

#include <algorithm>
#include <cmath>

#include "ops/cpu/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/cpu/normalize.cpp"
#include <hwy/foreach_target.h>

#include "ops/cpu/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace alula::HWY_NAMESPACE {

void standardize(ConstMatrix x, const float* mean, const float* scale, float limit, Matrix y) {
  if (x.cols < kLanes) {
    for (int r = 0; r < x.rows; ++r) {
      for (int c = 0; c < x.cols; ++c) {
        y(r, c) = std::clamp((x(r, c) - mean[c]) * scale[c], -limit, limit);
      }
    }
    return;
  }
  assert(x.data != y.data);
  for (int r = 0; r < x.rows; ++r) {
    for (int next = 0; next < x.cols; next += kLanes) {
      const int c = std::min(next, x.cols - kLanes);  // overlapping is faster than a masked store
      const Vec centred = hn::Sub(AllLanes::load(&x(r, c)), AllLanes::load(mean + c));
      AllLanes::store(clamp(hn::Mul(centred, AllLanes::load(scale + c)), -limit, limit), &y(r, c));
    }
  }
}

void standardize_backward(ConstMatrix y, const float* scale, float limit, Matrix gradient) {
  // By columns, since a load would wait for the masked store of the row before it.
  for_each_vector(y.cols, [&](std::size_t c, auto lanes) HWY_ATTR {
    const Vec factor = lanes.load(scale + c);
    for (int r = 0; r < y.rows; ++r) {
      const auto is_within = hn::Lt(hn::Abs(lanes.load(y.row(r) + c)), splat(limit));
      float* each = gradient.row(r) + c;
      lanes.store(hn::IfThenElseZero(is_within, hn::Mul(lanes.load(each), factor)), each);
    }
  });
}

// The compiler vectorises this for each target.
void add_moments(ConstMatrix x, const std::uint8_t* counts, const double* HWY_RESTRICT origin,
                 double* HWY_RESTRICT sum, double* HWY_RESTRICT square_sum) {
  for (int r = 0; r < x.rows; ++r) {
    if (counts[r] == 0) continue;
    for (int c = 0; c < x.cols; ++c) {
      const double offset = x(r, c) - origin[c];
      sum[c] += offset;
      square_sum[c] += offset * offset;
    }
  }
}

void layer_norm_forward(Matrix x, const float* gain, const float* bias, float* inverse_std,
                        Matrix y) {
  const float share = 1 / static_cast<float>(x.cols);
  for (int r = 0; r < x.rows; ++r) {
    float* row = x.row(r);
    Vec sum = zeros();
    for_each_vector(x.cols, [&](std::size_t c, auto lanes)
                                HWY_ATTR { sum = hn::Add(sum, lanes.load(row + c)); });
    const Vec mean = splat(sum_lanes(sum) * share);
    Vec squares = zeros();
    for_each_vector(x.cols, [&](std::size_t c, auto lanes) HWY_ATTR {
      const Vec centred = lanes.zero_rest(hn::Sub(lanes.load(row + c), mean));
      squares = hn::MulAdd(centred, centred, squares);
    });
    inverse_std[r] = 1 / std::sqrt(sum_lanes(squares) * share + kLayerNormEpsilon);
    const Vec scale = splat(inverse_std[r]);
    for_each_vector(x.cols, [&](std::size_t c, auto lanes) HWY_ATTR {
      const Vec standard = hn::Mul(hn::Sub(lanes.load(row + c), mean), scale);
      lanes.store(standard, row + c);
      lanes.store(hn::MulAdd(standard, lanes.load(gain + c), lanes.load(bias + c)), y.row(r) + c);
    });
  }
}

// With g = dy ⊙ gain:  dx = (g − mean(g) − x̂ mean(g ⊙ x̂)) / σ
void layer_norm_backward(ConstMatrix standardized, const float* gain, const float* inverse_std,
                         Matrix gradient, float* dgain, float* dbias) {
  const float share = 1 / static_cast<float>(gradient.cols);
  if (dgain != nullptr) {
    std::fill_n(dgain, gradient.cols, 0.0F);
    std::fill_n(dbias, gradient.cols, 0.0F);
  }
  for (int r = 0; r < gradient.rows; ++r) {
    const float* standard = standardized.row(r);
    float* row = gradient.row(r);
    Vec sum = zeros();
    Vec dot = zeros();
    for_each_vector(gradient.cols, [&](std::size_t c, auto lanes) HWY_ATTR {
      const Vec dy = lanes.load(row + c);
      const Vec x = lanes.load(standard + c);
      const Vec g = hn::Mul(dy, lanes.load(gain + c));
      sum = hn::Add(sum, g);
      dot = hn::MulAdd(g, x, dot);
      if (dgain == nullptr) return;
      lanes.store(hn::MulAdd(dy, x, lanes.load(dgain + c)), dgain + c);
      lanes.store(hn::Add(dy, lanes.load(dbias + c)), dbias + c);
    });
    const Vec mean = splat(sum_lanes(sum) * share);
    const Vec mean_dot = splat(sum_lanes(dot) * share);
    const Vec scale = splat(inverse_std[r]);
    for_each_vector(gradient.cols, [&](std::size_t c, auto lanes) HWY_ATTR {
      const Vec centred = hn::MulSub(lanes.load(row + c), lanes.load(gain + c), mean);
      lanes.store(hn::Mul(hn::NegMulAdd(lanes.load(standard + c), mean_dot, centred), scale),
                  row + c);
    });
  }
}

// In three passes, so that the processor can work on several rows at once.
void softmax(ConstMatrix x, const float* values, Matrix p, float* log_sum, float* mean) {
  for (int r = 0; r < x.rows; ++r) {
    const Vec first = splat(x(r, 0));
    Vec rise = zeros();
    for_each_vector(x.cols, [&](std::size_t c, auto lanes) HWY_ATTR {
      rise = hn::Max(rise, lanes.zero_rest(hn::Sub(lanes.load(x.row(r) + c), first)));
    });
    log_sum[r] = x(r, 0) + hn::GetLane(hn::MaxOfLanes(Floats(), rise));
  }
  for (int r = 0; r < x.rows; ++r) {
    const Vec largest = splat(log_sum[r]);
    Vec sum = zeros();
    for_each_vector(x.cols, [&](std::size_t c, auto lanes) HWY_ATTR {
      const Vec power = lanes.zero_rest(exp(hn::Sub(lanes.load(x.row(r) + c), largest)));
      lanes.store(power, p.row(r) + c);
      sum = hn::Add(sum, power);
    });
    mean[r] = sum_lanes(sum);
  }
  for (int r = 0; r < x.rows; ++r) {
    const Vec share = splat(1 / mean[r]);
    log_sum[r] += std::log(mean[r]);
    Vec sum = zeros();
    for_each_vector(x.cols, [&](std::size_t c, auto lanes) HWY_ATTR {
      const Vec probability = hn::Mul(lanes.load(p.row(r) + c), share);
      lanes.store(probability, p.row(r) + c);
      sum = hn::MulAdd(probability, lanes.load(values + c), sum);
    });
    mean[r] = sum_lanes(sum);
  }
}

}  // namespace alula::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace alula {

HWY_EXPORT(standardize);
HWY_EXPORT(standardize_backward);
HWY_EXPORT(add_moments);
HWY_EXPORT(layer_norm_forward);
HWY_EXPORT(layer_norm_backward);
HWY_EXPORT(softmax);

void CpuDevice::standardize(ConstMatrix x, const float* mean, const float* scale, float limit,
                            Matrix y) {
  HWY_DYNAMIC_DISPATCH(standardize)(x, mean, scale, limit, y);
}

void CpuDevice::standardize_backward(ConstMatrix y, const float* scale, float limit,
                                     Matrix gradient) {
  HWY_DYNAMIC_DISPATCH(standardize_backward)(y, scale, limit, gradient);
}

void CpuDevice::add_moments(ConstMatrix x, const std::uint8_t* counts, const double* origin,
                            double* sum, double* square_sum) {
  HWY_DYNAMIC_DISPATCH(add_moments)(x, counts, origin, sum, square_sum);
}

void CpuDevice::layer_norm_forward(Matrix x, const float* gain, const float* bias,
                                   float* inverse_std, Matrix y) {
  HWY_DYNAMIC_DISPATCH(layer_norm_forward)(x, gain, bias, inverse_std, y);
}

void CpuDevice::layer_norm_backward(ConstMatrix standardized, const float* gain,
                                    const float* inverse_std, Matrix gradient, float* dgain,
                                    float* dbias) {
  HWY_DYNAMIC_DISPATCH(layer_norm_backward)
  (standardized, gain, inverse_std, gradient, dgain, dbias);
}

void CpuDevice::softmax(ConstMatrix x, const float* values, Matrix p, float* log_sum, float* mean) {
  HWY_DYNAMIC_DISPATCH(softmax)(x, values, p, log_sum, mean);
}

}  // namespace alula
#endif
