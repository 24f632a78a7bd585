#include <cmath>
#include <string>

#include "ops/cpu/bf16.h"
#include "ops/cpu/blas.h"
#include "ops/cpu/product.h"
#include "os/parallel.h"
#include "support/devices.h"
#include "support/guarded_matrix.h"
#include "support/plain_math.h"

namespace alula::test {
namespace {

struct Shape {
  int rows;
  int inputs;
  int outputs;
  int gap;          // between rows
  float zeros = 0;  // their share in x and dy, as after a ReLU
};

std::string describe(const Shape& shape) {
  return (testing::Message() << shape.rows << " rows, " << shape.inputs << " → " << shape.outputs
                             << ", gap " << shape.gap << ", zeros " << shape.zeros)
      .GetString();
}

/// Each axis in turn crosses every edge of a vector, tile, strip or block.
std::vector<Shape> awkward_shapes() {
  std::vector<int> edges = {23,  24,  25,  31,  32,  33,  47,  48,  49,  63,  64,  65,  97,
                            127, 128, 129, 191, 255, 256, 257, 263, 264, 265, 531, 1031};
  for (int size = 1; size <= 19; ++size) edges.push_back(size);
  constexpr std::array kSmall = {1, 1, 2, 3, 4, 5, 7, 8, 13, 16, 17, 32};
  Random random(1);
  const auto small = [&] { return kSmall.at(random.below(kSmall.size())); };
  const auto gap = [&] { return random.below(2) * (1 + random.below(5)); };

  std::vector<Shape> shapes = {{1, 1, 1, 0},      {0, 5, 3, 0},      {0, 17, 32, 2},
                               {271, 259, 19, 1}, {29, 263, 144, 0}, {277, 16, 131, 3},
                               {26, 16, 16, 200}, {3, 4099, 3, 0},   {1, 300, 256, 0}};
  shapes.insert(shapes.end(), {{32, 64, 64, 0, 0.7F},
                               {33, 37, 128, 3, 0.8F},
                               {131, 65, 64, 1, 0.6F},
                               {67, 128, 33, 2, 0.9F},
                               {35, 131, 128, 0, 0.5F},
                               {40, 64, 64, 0, 1},
                               {40, 33, 31, 0, 0.9F},
                               {33, 515, 259, 0},  // these two are copied block by block
                               {35, 270, 257, 3}});
  for (const int edge : edges) {
    shapes.push_back({1, small(), edge, gap()});
    shapes.push_back({small(), edge, 1, gap()});
    for (int repeat = 0; repeat < 2; ++repeat) {
      shapes.push_back({edge, small(), small(), gap()});
      shapes.push_back({small(), edge, small(), gap()});
      shapes.push_back({small(), small(), edge, gap()});
    }
  }
  return shapes;
}

Operand as_is(ConstMatrix matrix) { return {matrix.data, matrix.stride, 1}; }

Vector plain_product(Operand a, Operand b, int rows, int depth, int cols) {
  Vector c;
  for (int row = 0; row < rows; ++row) {
    for (int col = 0; col < cols; ++col) {
      double sum = 0;
      for (int k = 0; k < depth; ++k) {
        sum += static_cast<double>(a.data[row * a.row_step + k * a.col_step]) *
               b.data[k * b.row_step + col * b.col_step];
      }
      c.push_back(sum);
    }
  }
  return c;
}

/// Rounding grows with the number of terms, each of which is within ±1.
double tolerance(int depth) { return 2e-6 + 1.5e-7 * depth; }

/// ReLU has its own path in the tiles; the others take turns.
std::array<Activation, 3> activations_to_try(Random& random) {
  return {Activation::kNone, Activation::kRelu, kActivations.at(1 + random.below(4))};
}

struct Layer {
  Layer(const Shape& shape, Random& random)
      : x(shape.rows, shape.inputs, shape.gap, random),
        w(shape.inputs, shape.outputs, shape.gap, random),
        bias(1, shape.outputs, 0, random),
        dy(shape.rows, shape.outputs, shape.gap, random) {
    if (shape.zeros == 0) return;
    for (const Matrix& matrix : {x.view(), dy.view()}) {
      for (int r = 0; r < matrix.rows; ++r) {
        const float share = r == 1 ? 1 : shape.zeros;
        if (r == 2) continue;  // beside the empty row, a full one
        for (int c = 0; c < matrix.cols; ++c) {
          if (random.uniform() < share) matrix(r, c) = 0;
        }
      }
    }
  }

  GuardedMatrix x;
  GuardedMatrix w;
  GuardedMatrix bias;
  GuardedMatrix dy;
};

template <class Body>
void for_each_shape(const Body& body) {
  Random random(2);
  for (const Shape& shape : awkward_shapes()) {
    SCOPED_TRACE(describe(shape));
    body(shape, Layer(shape, random), random);
    if (testing::Test::HasFailure()) return;
  }
}

TEST(DenseKernels, ForwardMatchesAPlainLoop) {
  for_each_shape([](const Shape& shape, const Layer& layer, Random& random) {
    Vector z =
        plain_product(as_is(layer.x), as_is(layer.w), shape.rows, shape.inputs, shape.outputs);
    for (std::size_t i = 0; i < z.size(); ++i) z[i] += layer.bias.data()[i % shape.outputs];
    for (const Activation f : activations_to_try(random)) {
      const Vector expected = plain_activation(f, z);
      on_each_device([&](Device& device) {
        const GuardedMatrix y(shape.rows, shape.outputs, shape.gap);
        device.dense_forward(layer.x, layer.w, layer.bias.data(), f, y, Multiplier::kFp32);
        EXPECT_TRUE(is_close(y, expected, tolerance(shape.inputs))) << static_cast<int>(f);
      });
    }
  });
}

TEST(DenseKernels, InputGradientMatchesAPlainLoop) {
  for_each_shape([](const Shape& shape, const Layer& layer, Random& random) {
    const Vector linear = plain_product(as_is(layer.dy), as_is(layer.w).transposed(), shape.rows,
                                        shape.outputs, shape.inputs);
    for (const Activation f : activations_to_try(random)) {
      const GuardedMatrix saved(shape.rows, shape.inputs, shape.gap * 2);
      Vector expected = linear;
      for (int r = 0, i = 0; r < shape.rows; ++r) {
        for (int c = 0; c < shape.inputs; ++c, ++i) {
          const double z =
              4 * layer.x(r, c) + (layer.x(r, c) < 0 ? -1e-3F : 1e-3F);  // off the kink
          saved(r, c) = static_cast<float>(slope_needs_input(f) ? z : plain_activation(f, z));
          expected[i] *= plain_slope(f, z);
        }
      }
      on_each_device([&](Device& device) {
        const GuardedMatrix dx(shape.rows, shape.inputs, shape.gap);
        device.dense_input_gradient(layer.dy, layer.w, {f, saved}, dx, Multiplier::kFp32);
        EXPECT_TRUE(is_close(dx, expected, tolerance(shape.outputs))) << static_cast<int>(f);
      });
    }
  });
}

TEST(DenseKernels, WeightGradientMatchesAPlainLoop) {
  for_each_shape([](const Shape& shape, const Layer& layer, Random& /*random*/) {
    const Vector expected = plain_product(as_is(layer.x).transposed(), as_is(layer.dy),
                                          shape.inputs, shape.rows, shape.outputs);
    Vector expected_bias(shape.outputs);
    for (int r = 0; r < shape.rows; ++r) {
      for (int c = 0; c < shape.outputs; ++c) expected_bias[c] += layer.dy(r, c);
    }
    on_each_device([&](Device& device) {
      const GuardedMatrix dw(shape.inputs, shape.outputs, shape.gap);
      const GuardedMatrix dbias(1, shape.outputs);
      device.dense_weight_gradient(layer.x, layer.dy, dw, dbias.data(), Multiplier::kFp32);
      EXPECT_TRUE(is_close(dw, expected, tolerance(shape.rows)));
      EXPECT_TRUE(is_close(dbias, expected_bias, tolerance(shape.rows)));
    });
  });
}

TEST(DenseKernels, AddProductAccumulates) {
  for_each_shape([](const Shape& shape, const Layer& layer, Random& /*random*/) {
    Vector expected =
        plain_product(as_is(layer.x), as_is(layer.w), shape.rows, shape.inputs, shape.outputs);
    const Vector start = to_doubles(layer.dy);
    for (std::size_t i = 0; i < start.size(); ++i) expected[i] += start[i];
    on_each_device([&](Device& device) {
      const GuardedMatrix c(layer.dy.view(), shape.gap);
      device.add_product(layer.x, layer.w, c, Multiplier::kFp32);
      EXPECT_TRUE(is_close(c, expected, tolerance(shape.inputs)));
    });
  });
}

TEST(DenseKernels, TransposeIsExact) {
  for_each_shape([](const Shape& shape, const Layer& layer, Random& /*random*/) {
    Vector expected;
    for (int c = 0; c < shape.inputs; ++c) {
      for (int r = 0; r < shape.rows; ++r) expected.push_back(layer.x(r, c));
    }
    on_each_device([&](Device& device) {
      const GuardedMatrix flipped(shape.inputs, shape.rows, shape.gap);
      device.transpose(layer.x, flipped);
      EXPECT_TRUE(is_close(flipped, expected, 0));
    });
  });
}

TEST(DenseKernels, ARowHasTheSameBitsAloneAsInABatch) {
  for_each_shape([](const Shape& shape, const Layer& layer, Random& random) {
    if (shape.rows == 0) return;
    const Activation f = activations_to_try(random).at(random.below(3));
    const int row = random.below(shape.rows);
    on_each_device([&](Device& device) {
      const GuardedMatrix batch(shape.rows, shape.outputs);
      const GuardedMatrix alone(1, shape.outputs);
      device.dense_forward(layer.x, layer.w, layer.bias.data(), f, batch, Multiplier::kFp32);
      device.dense_forward(layer.x.view().row_range(row, 1), layer.w, layer.bias.data(), f, alone,
                           Multiplier::kFp32);
      EXPECT_TRUE(has_same_bits(batch.view().row_range(row, 1), alone));
    });
  });
}

struct AllProducts {
  AllProducts(const Shape& shape, const Layer& layer, Multiplier by)
      : y(shape.rows, shape.outputs),
        dx(shape.rows, shape.inputs),
        dw(shape.inputs, shape.outputs),
        dbias(1, shape.outputs),
        sum(layer.dy.view(), 0) {
    Device& device = cpu_device();
    device.dense_forward(layer.x, layer.w, layer.bias.data(), Activation::kTanh, y, by);
    device.dense_input_gradient(layer.dy, layer.w, {Activation::kRelu, layer.x}, dx, by);
    device.dense_weight_gradient(layer.x, layer.dy, dw, dbias.data(), by);
    device.add_product(layer.x, layer.w, sum, by);
  }

  bool equals(const AllProducts& other) const {
    return has_same_bits(y, other.y) && has_same_bits(dx, other.dx) &&
           has_same_bits(dw, other.dw) && has_same_bits(dbias, other.dbias) &&
           has_same_bits(sum, other.sum);
  }

  GuardedMatrix y;
  GuardedMatrix dx;
  GuardedMatrix dw;
  GuardedMatrix dbias;
  GuardedMatrix sum;
};

TEST(DenseKernels, AnyNumberOfThreadsGivesTheSameBits) {
  Random random(3);
  for (const Shape& shape : {Shape{277, 131, 67, 1},
                             {128, 128, 128, 0},
                             {25, 300, 450, 0},
                             {2401, 301, 3, 0},
                             {150, 128, 128, 1, 0.52F},
                             {300, 128, 64, 0, 0.8F}}) {
    SCOPED_TRACE(describe(shape));
    ASSERT_GE(std::size_t{1} * shape.rows * shape.inputs * shape.outputs, 2 * kMultiplyAddsPerPart);
    const Layer layer(shape, random);
    on_each_target([&] {
      for (const Multiplier by : {Multiplier::kFp32, Multiplier::kBf16}) {
        const AllProducts serial(shape, layer, by);
        for (const int threads : {2, 3, 5, 8}) {
          ThreadPool pool(threads);
          const ThreadPool::Scope scope(pool);
          EXPECT_TRUE(AllProducts(shape, layer, by).equals(serial)) << threads << " threads";
        }
      }
    });
  }
}

/// Eight significant bits, with ties to even.
float nearest_bf16(float value) {
  int exponent = 0;
  const float fraction = std::frexp(value, &exponent);
  return std::ldexp(std::nearbyint(std::ldexp(fraction, 8)), exponent - 8);
}

void round_to_bf16(Matrix matrix) {
  for (int r = 0; r < matrix.rows; ++r) {
    for (int c = 0; c < matrix.cols; ++c) matrix(r, c) = nearest_bf16(matrix(r, c));
  }
}

/// A layer's three products, forward with a bias and ReLU.
std::array<Product, 3> products_of(const Layer& layer) {
  const auto shaped = [](int rows, int cols) { return Matrix(nullptr, rows, cols); };
  const ConstMatrix x = layer.x;
  const ConstMatrix w = layer.w;
  return {{{as_is(x), as_is(w), x.cols, shaped(x.rows, w.cols), layer.bias.data(), 0,
            Activation::kRelu},
           {as_is(layer.dy), as_is(w).transposed(), w.cols, shaped(x.rows, x.cols)},
           {as_is(x).transposed(), as_is(layer.dy), x.rows, shaped(w.rows, w.cols)}}};
}

void expect_products(void (*multiply)(const Product&), const Layer& given,
                     const Layer& as_multiplied, int gap) {
  for (std::size_t i = 0; i < 3; ++i) {
    Product product = products_of(given).at(i);
    const Product plain = products_of(as_multiplied).at(i);
    if (product.depth == 0) continue;
    const int cols = product.c.cols;
    Vector expected = plain_product(plain.a, plain.b, plain.c.rows, plain.depth, cols);
    for (std::size_t k = 0; plain.start != nullptr && k < expected.size(); ++k) {
      expected[k] = std::max(0.0, expected[k] + plain.start[k % cols]);
    }
    on_each_target([&] {
      const GuardedMatrix c(plain.c.rows, cols, gap);
      product.c = c;
      multiply(product);
      EXPECT_TRUE(is_close(c, expected, tolerance(product.depth))) << "product " << i;
    });
  }
}

TEST(Bf16Kernels, MatchAPlainLoopOnRoundedOperands) {
  Random random(4);
  for (const Shape& shape : awkward_shapes()) {
    SCOPED_TRACE(describe(shape));
    Random same = random;
    const Layer layer(shape, random);
    const Layer rounded(shape, same);
    for (const Matrix& matrix : {rounded.x.view(), rounded.w.view(), rounded.dy.view()}) {
      round_to_bf16(matrix);
    }
    expect_products(multiply_bf16, layer, rounded, shape.gap);
    if (HasFailure()) return;
  }
}

TEST(Bf16Kernels, RoundTiesToEven) {
  const std::array<float, 4> a = {1 + 0x1p-8F, 1 + 0x3p-8F, -1 - 0x1.01p-8F, 0x1.FFp0F};
  const float one = 1;
  on_each_target([&] {
    std::array<float, 4> c{};
    multiply_bf16({{a.data(), 1, 1}, {&one, 1, 1}, 1, Matrix(c.data(), 4, 1)});
    EXPECT_EQ(c, (std::array<float, 4>{1, 1 + 0x1p-6F, -1 - 0x1p-7F, 2}));
  });
}

TEST(Bf16Kernels, ARowHasTheSameBitsAloneAsInABatch) {
  Random random(7);
  const Shape shape{12, 100, 66, 0};  // the last two columns are a product of their own
  const Layer layer(shape, random);
  on_each_target([&] {
    const GuardedMatrix batch(shape.rows, shape.outputs);
    const GuardedMatrix alone(shape.rows, shape.outputs);
    cpu_device().dense_forward(layer.x, layer.w, nullptr, Activation::kNone, batch,
                               Multiplier::kBf16);
    for (int row = 0; row < shape.rows; ++row) {
      cpu_device().dense_forward(layer.x.view().row_range(row, 1), layer.w, nullptr,
                                 Activation::kNone, alone.view().row_range(row, 1),
                                 Multiplier::kBf16);
    }
    EXPECT_TRUE(has_same_bits(batch, alone));
  });
}

TEST(Bf16Kernels, EmulationHasTheBitsOfTheHardware) {
  if (!has_native_bf16()) GTEST_SKIP() << "this CPU has no native bf16";
  const std::string original = simd_target();
  for_each_shape([](const Shape& shape, const Layer& layer, Random& /*random*/) {
    for (Product product : products_of(layer)) {
      if (product.depth == 0) continue;
      const auto multiply_on = [&](const std::string& target, Matrix c) {
        use_simd_target(target);
        product.c = c;
        multiply_bf16(product);
      };
      const GuardedMatrix native(product.c.rows, product.c.cols, shape.gap);
      const GuardedMatrix emulated(product.c.rows, product.c.cols, shape.gap);
      multiply_on("AVX512", native);
      multiply_on("AVX2", emulated);
      EXPECT_TRUE(has_same_bits(native, emulated)) << "depth " << product.depth;
    }
  });
  use_simd_target(original);
}

TEST(Bf16Kernels, NarrowLayersStayInFp32) {
  Random random(6);
  for (const Shape& shape : {Shape{40, 31, 64, 0}, {40, 64, 31, 0}, {40, 32, 32, 0}}) {
    const Layer layer(shape, random);
    EXPECT_EQ(AllProducts(shape, layer, Multiplier::kBf16)
                  .equals(AllProducts(shape, layer, Multiplier::kFp32)),
              shape.inputs != shape.outputs);
  }
}

TEST(BlasKernels, MatchAPlainLoop) {
  if (!has_blas()) GTEST_SKIP() << "configure with -DALULA_BLAS=ON";
  for_each_shape([](const Shape& shape, const Layer& layer, Random& /*random*/) {
    if (std::min(shape.inputs, shape.outputs) == 1) return;  // a stride of 1 is ambiguous
    expect_products(multiply_with_blas, layer, layer, shape.gap);
  });
}

}  // namespace
}  // namespace alula::test
