#pragma once

#include "ops/device.h"

namespace alula {

/// Every operation as kernels in plain C++, around one product. The portable back end and CUDA's
/// are both this.
class KernelDevice : public Device {
 public:
  void dense_forward(ConstMatrix x, ConstMatrix w, const float* bias, Activation f, Matrix y,
                     Multiplier by) override;
  void dense_input_gradient(ConstMatrix dy, ConstMatrix w, const Slope& slope, Matrix dx,
                            Multiplier by) override;
  void dense_weight_gradient(ConstMatrix x, ConstMatrix dy, Matrix dw, float* dbias,
                             Multiplier by) override;
  void add_product(ConstMatrix a, ConstMatrix b, Matrix c, Multiplier by) override;
  void transpose(ConstMatrix from, Matrix to) override;
  void activate(Activation f, ConstMatrix x, Matrix y) override;
  void exponential(std::span<const float> x, std::span<float> y) override;
  void normal_probability(std::span<const float> x, std::span<float> y) override;
  void squash(std::span<const float> x, std::span<float> y, std::span<float> log_slope) override;
  void gaussian_noise(std::uint64_t key, std::span<float> noise) override;
  void gru_gates_forward(Matrix from_input, ConstMatrix from_hidden, ConstMatrix previous,
                         Matrix next) override;
  void gru_gates_backward(Matrix from_input, Matrix from_hidden, ConstMatrix previous,
                          ConstMatrix d_next, Matrix carry) override;
  void standardize(ConstMatrix x, const float* mean, const float* scale, float limit,
                   Matrix y) override;
  void standardize_backward(ConstMatrix y, const float* scale, float limit,
                            Matrix gradient) override;
  void add_moments(ConstMatrix x, const std::uint8_t* counts, const double* origin, double* sum,
                   double* square_sum) override;
  void layer_norm_forward(Matrix x, const float* gain, const float* bias, float* inverse_std,
                          Matrix y) override;
  void layer_norm_backward(ConstMatrix standardized, const float* gain, const float* inverse_std,
                           Matrix gradient, float* dgain, float* dbias) override;
  void softmax(ConstMatrix x, const float* values, Matrix p, float* log_sum, float* mean) override;
  void sum_of_squares(std::span<const float> values, float* to) override;
  void adam(const AdamStep* step, std::span<const float> gradient, std::span<float> mean,
            std::span<float> square, std::span<float> parameters) override;
  void polyak(float tau, std::span<const float> source, std::span<float> target) override;

 protected:
  struct Factor {
    ConstMatrix matrix;
    bool is_transposed = false;

    int cols() const { return is_transposed ? matrix.rows : matrix.cols; }
    Factor block(int row, int rows, int col, int cols) const {
      if (is_transposed) return {matrix.row_range(col, cols).col_range(row, rows), true};
      return {matrix.row_range(row, rows).col_range(col, cols)};
    }
  };

  explicit constexpr KernelDevice(bool is_wide = false) : Device(is_wide) {}
  ~KernelDevice() = default;

  /// c = a · b, or c += a · b. At most one of them is transposed.
  virtual void multiply(Factor a, Factor b, Matrix c, bool adds, Multiplier by) = 0;
};

}  // namespace alula
