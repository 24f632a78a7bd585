#include "nn/squashed_gaussian.h"

#include <algorithm>

#include "kernels/elementwise.h"

namespace alula {

SquashedGaussian::SquashedGaussian(int max_rows, int action_size)
    : log_std_(max_rows, action_size),
      std_(max_rows, action_size),
      action_(max_rows, action_size),
      log_slope_(max_rows, action_size),
      log_probability_(max_rows) {}

// log π = Σ −noise² / 2 − log std − log √(2π) − log(1 − a²)
ConstMatrix SquashedGaussian::sample(ConstMatrix output, ConstMatrix noise) {
  output_ = output;
  noise_ = noise;
  const int rows = noise.rows;
  const int size = noise.cols;
  const Matrix log_std = log_std_.top(rows);
  const Matrix deviation = std_.top(rows);
  const Matrix action = action_.top(rows);
  const Matrix log_slope = log_slope_.top(rows);

  // Columns outermost, since there are far more rows than action elements.
  for (int c = 0; c < size; ++c) {
    for (int r = 0; r < rows; ++r) {
      log_std(r, c) = std::min(std::max(output(r, size + c), kMinLogStd), kMaxLogStd);
    }
  }
  kernels::exponential(log_std.flat(), deviation.flat());
  for (int c = 0; c < size; ++c) {
    for (int r = 0; r < rows; ++r) action(r, c) = output(r, c) + deviation(r, c) * noise(r, c);
  }
  kernels::squash(action.flat(), action.flat(), log_slope.flat());

  std::fill_n(log_probability_.data(), rows, -kHalfLogTwoPi * static_cast<float>(size));
  for (int c = 0; c < size; ++c) {
    for (int r = 0; r < rows; ++r) {
      log_probability_[r] -= 0.5F * noise(r, c) * noise(r, c) + log_std(r, c) + log_slope(r, c);
    }
  }
  return action;
}

// With u = mean + std · noise:  du = 2 α a − (1 − a²) ∂Q/∂a,  d log std = du · std · noise − α
void SquashedGaussian::backward(std::span<const float> weight, float alpha, ConstMatrix dq_da,
                                Matrix d_output) const {
  const int size = dq_da.cols;
  const ConstMatrix action = action_.view();
  const ConstMatrix deviation = std_.view();
  const ConstMatrix log_std = log_std_.view();
  for (int c = 0; c < size; ++c) {
    for (int r = 0; r < d_output.rows; ++r) {
      const float a = action(r, c);
      const float du = 2 * alpha * a - (1 - a * a) * dq_da(r, c);
      const bool was_clamped = log_std(r, c) != output_(r, size + c);
      d_output(r, c) = weight[r] * du;
      d_output(r, size + c) =
          was_clamped ? 0 : weight[r] * (du * deviation(r, c) * noise_(r, c) - alpha);
    }
  }
}

}  // namespace alula
