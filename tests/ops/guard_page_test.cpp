// A vector that reaches past an array's end is harmless until that end is also a page's.

#include <sys/mman.h>
#include <unistd.h>

#include <deque>
#include <system_error>

#include "ops/cpu/cpu_device.h"
#include "support/devices.h"
#include "support/guarded_matrix.h"
#include "support/plain_math.h"

namespace alula::test {
namespace {

/// Zeroed bytes that end right before an inaccessible page.
class FencedBytes {
 public:
  explicit FencedBytes(std::size_t size) : size_(size), usable_((size / page_ + 1) * page_) {
    void* pages = mmap(nullptr, usable_ + page_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED || mprotect(pages, usable_, PROT_READ | PROT_WRITE) != 0) {
      throw std::system_error(errno, std::generic_category());
    }
    pages_ = static_cast<std::byte*>(pages);
  }
  FencedBytes(const FencedBytes&) = delete;
  FencedBytes& operator=(const FencedBytes&) = delete;
  ~FencedBytes() { munmap(pages_, usable_ + page_); }

  template <class T>
  T* as() const {
    return reinterpret_cast<T*>(pages_ + usable_ - size_);
  }

 private:
  std::size_t page_ = sysconf(_SC_PAGESIZE);
  std::size_t size_;
  std::size_t usable_;
  std::byte* pages_ = nullptr;
};

/// Hands out fenced arrays, whose random contents are the same in every instance.
class Operands {
 public:
  template <class T>
  T* zeros(std::size_t count) {
    return blocks_.emplace_back(count * sizeof(T)).as<T>();
  }

  Matrix matrix(int rows, int cols, float zero_share = 0) {
    const Matrix values(zeros<float>(std::size_t{1} * rows * cols), rows, cols);
    for (float& value : values.flat()) {
      if (random_.uniform() >= zero_share) value = random_.uniform(-1, 1);
    }
    return values;
  }

  /// One whose final contents are compared.
  Matrix result(int rows, int cols) { return results.emplace_back(matrix(rows, cols)); }

  std::vector<Matrix> results;

 private:
  Random random_{1};
  std::deque<FencedBytes> blocks_;
};

/// A stray access ends the program. The portable back end shows that the work was done.
template <class Run>
void expect_no_stray_access(double tolerance, const Run& run) {
  PortableDevice portable;
  Operands plain;
  run(portable, plain);
  std::vector<Vector> expected;
  for (const Matrix& result : plain.results) expected.push_back(to_doubles(result));
  on_each_target([&] {
    Operands ours;
    run(cpu_device(), ours);
    for (std::size_t i = 0; i < expected.size(); ++i) {
      EXPECT_TRUE(is_close(ours.results[i], expected[i], tolerance)) << "result " << i;
    }
  });
}

struct Shape {
  int rows;
  int inputs;
  int outputs;
  float zeros = 0;
};

void run_products(Device& device, Operands& make, const Shape& shape, Multiplier by) {
  const auto [rows, inputs, outputs, zeros] = shape;
  const Matrix x = make.matrix(rows, inputs, zeros);
  const Matrix w = make.matrix(inputs, outputs);
  const Matrix bias = make.matrix(1, outputs);
  const Matrix dy = make.matrix(rows, outputs, zeros);
  for (const Activation f : {Activation::kRelu, Activation::kTanh}) {
    device.dense_forward(x, w, bias.data, f, make.result(rows, outputs), by);
    device.dense_input_gradient(dy, w, {f, x}, make.result(rows, inputs), by);
  }
  const Matrix dw = make.result(inputs, outputs);
  device.dense_weight_gradient(x, dy, dw, make.result(1, outputs).data, by);
  device.add_product(x, w, make.result(rows, outputs), by);
  device.transpose(x, make.result(inputs, rows));
}

TEST(GuardPage, ProductsStayWithinTheirArrays) {
  // These skip zeros, or copy block by block.
  std::vector<Shape> shapes = {{33, 37, 128, 0.8F}, {35, 128, 33, 0.8F}, {33, 515, 259}};
  for (int size = 1; size <= 35; ++size) {
    shapes.insert(shapes.end(), {{size, 19, 5}, {1 + size % 7, size, 3}, {1 + size % 5, 17, size}});
  }
  for (const Shape& shape : shapes) {
    SCOPED_TRACE(testing::Message()
                 << shape.rows << " × " << shape.inputs << " → " << shape.outputs);
    expect_no_stray_access(1e-4, [&](Device& device, Operands& make) {
      run_products(device, make, shape, Multiplier::kFp32);
    });
  }
}

TEST(GuardPage, Bf16ProductsStayWithinTheirArrays) {
  for (int size = 32; size <= 49; ++size) {
    SCOPED_TRACE(size);
    expect_no_stray_access(0.05, [&](Device& device, Operands& make) {
      run_products(device, make, {size - 31, size, 81 - size}, Multiplier::kBf16);
    });
  }
}

void run_elementwise(Device& device, Operands& make, int rows, int cols) {
  const Matrix x = make.matrix(rows, cols);
  const auto result = [&] { return make.result(rows, cols); };
  for (const Activation f : kActivations) device.activate(f, x, result());
  device.exponential(x.flat(), result().flat());
  device.normal_probability(x.flat(), result().flat());
  const Matrix log_slope = result();
  device.squash(x.flat(), result().flat(), log_slope.flat());
  device.gaussian_noise(3, result().flat());
  device.sum_of_squares(x.flat(), make.result(1, 1).data);
  device.polyak(0.25F, x.flat(), result().flat());
  EXPECT_TRUE(all_finite(x.flat()));

  constexpr AdamStep kStep{true, 0.75F, 0.875F, 0.25F, 0.125F, 0.5F, 0.0625F, 3, 2};
  const Matrix mean = result();
  const Matrix square = result();
  fill(square, 0.5F);
  device.adam(&kStep, x.flat(), mean.flat(), square.flat(), result().flat());
}

void run_gru_gates(Device& device, Operands& make, int rows, int cols) {
  const Matrix from_input = make.result(rows, 3 * cols);
  const Matrix from_hidden = make.result(rows, 3 * cols);
  const Matrix previous = make.matrix(rows, cols);
  const Matrix d_next = make.matrix(rows, cols);
  device.gru_gates_forward(from_input, from_hidden, previous, make.result(rows, cols));
  device.gru_gates_backward(from_input, from_hidden, previous, d_next, make.result(rows, cols));
}

void run_normalising(Device& device, Operands& make, int rows, int cols) {
  const Matrix x = make.result(rows, cols);
  const float* gain = make.matrix(1, cols).data;
  const float* bias = make.matrix(1, cols).data;
  device.standardize(x, bias, gain, 1, make.result(rows, cols));
  device.standardize_backward(make.matrix(rows, cols), gain, 0.5F, make.result(rows, cols));

  auto* counts = make.zeros<std::uint8_t>(rows);
  std::fill_n(counts, rows, 1);
  auto* sum = make.zeros<double>(cols);
  device.add_moments(x, counts, make.zeros<double>(cols), sum, make.zeros<double>(cols));
  std::copy_n(sum, cols, make.result(1, cols).data);

  float* inverse_std = make.result(1, rows).data;
  float* dgain = make.result(1, cols).data;
  float* dbias = make.result(1, cols).data;
  device.layer_norm_forward(x, gain, bias, inverse_std, make.result(rows, cols));
  device.layer_norm_backward(x, gain, inverse_std, make.result(rows, cols), dgain, dbias);
  device.softmax(x, gain, make.result(rows, cols), inverse_std, make.result(1, rows).data);
}

TEST(GuardPage, OtherOperationsStayWithinTheirArrays) {
  for (int cols = 1; cols <= 67; cols += cols < 35 ? 1 : 16) {
    for (const int rows : {1, 3}) {
      SCOPED_TRACE(testing::Message() << rows << " × " << cols);
      expect_no_stray_access(1e-4, [&](Device& device, Operands& make) {
        run_elementwise(device, make, rows, cols);
        run_gru_gates(device, make, rows, cols);
        run_normalising(device, make, rows, cols);
      });
    }
  }
}

TEST(GuardPageDeathTest, TheFenceStopsAReadJustPastTheEnd) {
  const FencedBytes bytes(3 * sizeof(float));
  const volatile float* values = bytes.as<float>();
  EXPECT_TRUE(values[2] == 0);
  EXPECT_DEATH(std::exit(static_cast<int>(values[3])), "");
}

}  // namespace
}  // namespace alula::test
