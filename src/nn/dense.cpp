#include "nn/dense.h"

#include <cmath>

#include "core/parallel.h"
#include "kernels/dense.h"
#include "kernels/elementwise.h"
#include "kernels/normalize.h"

namespace alula {

void initialize_uniform(Matrix values, int fan_in, Random& random) {
  const float bound = 1 / std::sqrt(static_cast<float>(fan_in));
  for (float& value : values.flat()) value = random.uniform(-bound, bound);
}

Dense::Pass::Pass(const Dense& layer, int max_rows) : output(max_rows, layer.outputs()) {
  if (layer.options_.layer_norm) {
    standardized = MatrixBuffer(max_rows, layer.outputs());
    inverse_std = Buffer<float>(max_rows);
  }
  if (slope_needs_input(layer.options_.f)) pre_activation = MatrixBuffer(max_rows, layer.outputs());
}

Dense::Dense(Layout& layout, const std::string& name, int inputs, int outputs, Options options)
    : options_(options),
      weight_(layout.add_weight(name + ".weight", inputs, outputs, options.is_output)),
      bias_(layout.add_vector(name + ".bias", outputs)) {
  if (options.layer_norm) {
    norm_gain_ = layout.add_vector(name + ".norm.weight", outputs);
    norm_bias_ = layout.add_vector(name + ".norm.bias", outputs);
  }
}

void Dense::initialize(float* parameters, Random& random) const {
  initialize_uniform(weight_.in(parameters), weight_.rows, random);
  initialize_uniform(bias_.in(parameters), weight_.rows, random);
  fill(norm_gain_.in(parameters), 1);
}

ConstMatrix Dense::forward(const float* parameters, ConstMatrix x, Pass& pass) const {
  pass.input = x;
  const ConstMatrix weight = weight_.in(parameters);
  const float* bias = bias_.in(parameters).data;
  const Matrix y = pass.output.top(x.rows);
  const bool keeps_input = slope_needs_input(options_.f);
  if (!options_.layer_norm && !keeps_input) {
    kernels::dense_forward(x, weight, bias, options_.f, y, options_.multiplier);
    return y;
  }

  const Matrix z = keeps_input ? pass.pre_activation.top(x.rows) : y;
  const Matrix linear = options_.layer_norm ? pass.standardized.top(x.rows) : z;
  kernels::dense_forward(x, weight, bias, Activation::kNone, linear, options_.multiplier);
  if (options_.layer_norm) {
    kernels::layer_norm_forward(linear, norm_gain_.in(parameters).data,
                                norm_bias_.in(parameters).data, pass.inverse_std.data(), z);
  }
  kernels::activate(options_.f, z, y);
  return y;
}

// dW = xᵀ dz,  db = Σ dz,  dx = dz Wᵀ
void Dense::backward(const float* parameters, const Pass& pass, Matrix dz, float* gradients,
                     Slope below, Matrix dx, int first_input) const {
  if (options_.layer_norm) {
    const auto gradient_of = [&](Block block) {
      return gradients == nullptr ? nullptr : block.in(gradients).data;
    };
    kernels::layer_norm_backward(pass.standardized.top(dz.rows), norm_gain_.in(parameters).data,
                                 pass.inverse_std.data(), dz, gradient_of(norm_gain_),
                                 gradient_of(norm_bias_));
  }
  const auto to_inputs = [&] {
    if (dx.empty()) return;
    const ConstMatrix weight = weight_.in(parameters).row_range(first_input, dx.cols);
    kernels::dense_input_gradient(dz, weight, below.f, below.saved, dx, options_.multiplier);
  };
  const auto to_weights = [&] {
    if (gradients == nullptr) return;
    kernels::dense_weight_gradient(pass.input.top(dz.rows), dz, weight_.in(gradients),
                                   bias_.in(gradients).data, options_.multiplier);
  };
  side_by_side_if(gradients != nullptr && dz.size() * dx.cols >= kernels::kMultiplyAddsPerPart,
                  to_inputs, to_weights);
}

Slope Dense::slope(const Pass& pass) const {
  return {options_.f, (slope_needs_input(options_.f) ? pass.pre_activation : pass.output).view()};
}

void Dense::keep_rows(std::span<const int> rows, Pass& pass) const {
  if (options_.is_output) return;
  MatrixBuffer& saved = slope_needs_input(options_.f) ? pass.pre_activation : pass.output;
  int kept = 0;
  for (const int row : rows) {
    if (row != kept) {
      copy_row(saved.row(row), outputs(), saved.row(kept));
      if (options_.layer_norm) {
        copy_row(pass.standardized.row(row), outputs(), pass.standardized.row(kept));
        pass.inverse_std[kept] = pass.inverse_std[row];
      }
    }
    ++kept;
  }
}

}  // namespace alula
