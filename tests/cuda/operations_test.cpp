// Every operation on the GPU against the CPU's back end, which shares no arithmetic with it.

#include <gtest/gtest.h>

#include <cmath>
#include <functional>
#include <map>
#include <vector>

#include "alula/random.h"
#include "policy/backend.h"
#include "run/devices.h"

namespace alula {
namespace {

/// Deals out arrays from a block of random numbers.
struct Arrays {
  Matrix matrix(int row_count, int col_count) {
    const int stride = col_count + 3;
    return {std::exchange(next, next + std::ptrdiff_t{row_count} * stride), row_count, col_count,
            stride};
  }
  Matrix usual() { return matrix(rows, cols); }
  std::span<float> flat() { return {matrix(rows, cols).data, std::size_t(rows) * cols}; }
  float* vector() { return matrix(1, std::max(rows, cols)).data; }

  Device& device;
  float* next;
  int rows, cols;
};

constexpr std::array kActivations = {Activation::kRelu, Activation::kTanh, Activation::kFastTanh,
                                     Activation::kElu,  Activation::kGelu, Activation::kNone};
constexpr Multiplier kFp32 = Multiplier::kFp32;

// A function's arguments are made in an order that is the compiler's, but the same for both
// devices.
const std::map<std::string, std::function<void(Arrays&)>> kOperations = {
    {"dense_forward",
     [](Arrays& a) {
       for (const Activation f : kActivations) {
         a.device.dense_forward(a.matrix(a.rows, 5), a.matrix(5, a.cols), a.vector(), f, a.usual(),
                                kFp32);
       }
       a.device.dense_forward(a.usual(), a.matrix(a.cols, 2), nullptr, Activation::kNone,
                              a.matrix(a.rows, 2), kFp32);
     }},
    {"dense_input_gradient",
     [](Arrays& a) {
       for (const Activation f : kActivations) {
         a.device.dense_input_gradient(a.matrix(a.rows, 5), a.matrix(a.cols, 5), {f, a.usual()},
                                       a.usual(), kFp32);
       }
     }},
    {"dense_weight_gradient",
     [](Arrays& a) {
       a.device.dense_weight_gradient(a.matrix(a.rows, 7), a.usual(), a.matrix(7, a.cols),
                                      a.vector(), kFp32);
       a.device.dense_weight_gradient(a.matrix(0, 7), a.matrix(0, a.cols), a.matrix(7, a.cols),
                                      a.vector(), kFp32);
     }},
    {"add_product",
     [](Arrays& a) {
       a.device.add_product(a.matrix(a.rows, 9), a.matrix(9, a.cols), a.usual(), kFp32);
     }},
    {"transpose", [](Arrays& a) { a.device.transpose(a.usual(), a.matrix(a.cols, a.rows)); }},
    {"copy", [](Arrays& a) { a.device.copy(a.usual(), a.usual()); }},
    {"fill", [](Arrays& a) { a.device.fill(a.usual(), 3); }},
    {"activate",
     [](Arrays& a) {
       for (const Activation f : kActivations) a.device.activate(f, a.usual(), a.usual());
     }},
    {"exponential", [](Arrays& a) { a.device.exponential(a.flat(), a.flat()); }},
    {"normal_probability", [](Arrays& a) { a.device.normal_probability(a.flat(), a.flat()); }},
    {"squash", [](Arrays& a) { a.device.squash(a.flat(), a.flat(), a.flat()); }},
    {"gaussian_noise", [](Arrays& a) { a.device.gaussian_noise(17, a.flat()); }},
    {"gru_gates_forward",
     [](Arrays& a) {
       a.device.gru_gates_forward(a.matrix(a.rows, 3 * a.cols), a.matrix(a.rows, 3 * a.cols),
                                  a.usual(), a.usual());
     }},
    {"gru_gates_backward",
     [](Arrays& a) {
       a.device.gru_gates_backward(a.matrix(a.rows, 3 * a.cols), a.matrix(a.rows, 3 * a.cols),
                                   a.usual(), a.usual(), a.usual());
     }},
    {"standardize",
     [](Arrays& a) { a.device.standardize(a.usual(), a.vector(), a.vector(), 0.5F, a.usual()); }},
    {"standardize_backward",
     [](Arrays& a) { a.device.standardize_backward(a.usual(), a.vector(), 0.5F, a.usual()); }},
    {"layer_norm_forward",
     [](Arrays& a) {
       a.device.layer_norm_forward(a.usual(), a.vector(), a.vector(), a.vector(), a.usual());
     }},
    {"layer_norm_backward",
     [](Arrays& a) {
       a.device.layer_norm_backward(a.usual(), a.vector(), a.vector(), a.usual(), a.vector(),
                                    a.vector());
     }},
    {"softmax",
     [](Arrays& a) { a.device.softmax(a.usual(), a.vector(), a.usual(), a.vector(), a.vector()); }},
    {"sum_of_squares", [](Arrays& a) { a.device.sum_of_squares(a.flat(), a.vector()); }},
    {"polyak", [](Arrays& a) { a.device.polyak(0.3F, a.flat(), a.flat()); }},
    {"adam", [](Arrays& a) {
       auto* step = reinterpret_cast<AdamStep*>(a.matrix(1, 16).data);
       a.device.write(step, {true, 0.9F, 0.99F, 0.1F, 0.01F, 0.5F, 1e-3F, 2, 1});
       const std::span<float> square = a.flat();
       a.device.exponential(square, square);
       a.device.adam(step, a.flat(), a.flat(), square, a.flat());
       a.device.fill({reinterpret_cast<float*>(step), 1, 16}, 0);
     }}};

std::vector<float> result_on(const Backend& backend, const std::function<void(Arrays&)>& operation,
                             int rows, int cols) {
  std::vector<float> numbers(std::size_t{24} * (rows + 9) * (cols + 9));
  Random random;
  for (float& number : numbers) number = random.uniform(-1, 1);
  const std::size_t bytes = sizeof(float) * numbers.size();
  const Bytes block = backend.allocate(bytes);
  backend.device->upload(numbers.data(), bytes, block.get());
  Arrays arrays{*backend.device, reinterpret_cast<float*>(block.get()), rows, cols};
  backend.device->as_one([&] { operation(arrays); });
  backend.device->download(block.get(), bytes, numbers.data());
  return numbers;
}

TEST(GpuOperations, AgreeWithTheCpusAndTouchNothingElse) {
  const Backend gpu = open_device("cuda");
  for (const auto& [name, operation] : kOperations) {
    for (const auto& [rows, cols] : {std::pair(1, 1), {3, 70}, {257, 33}, {9000, 4}}) {
      const std::vector<float> expected = result_on(cpu_backend(), operation, rows, cols);
      const std::vector<float> actual = result_on(gpu, operation, rows, cols);
      const auto is_close = [&, terms = rows](float a, float b) {
        return std::abs(a - b) <= 2e-5 * (std::sqrt(terms) + std::abs(b));
      };
      const auto [wrong, right] = std::ranges::mismatch(actual, expected, is_close);
      ASSERT_TRUE(wrong == actual.end())
          << name << " of " << rows << " x " << cols << ": " << *wrong << " for " << *right;
    }
  }
}

TEST(GpuOperations, MomentsAreThoseOfTheRowsThatCount) {
  constexpr int kRows = 20'000;
  struct Data {
    std::array<float, kRows> x;
    std::array<std::uint8_t, kRows> counts;
    double origin = 1, sum = 5, square_sum = 0;
  } data{};
  for (int r = 0; r < kRows; ++r) {
    data.x.at(r) = static_cast<float>(r % 4);
    data.counts.at(r) = r % 2;
  }
  const Backend gpu = open_device("cuda");
  const Bytes block = gpu.allocate(sizeof(Data));
  auto* there = reinterpret_cast<Data*>(block.get());
  gpu.device->write(there, data);
  gpu.device->add_moments({there->x.data(), kRows, 1}, there->counts.data(), &there->origin,
                          &there->sum, &there->square_sum);
  EXPECT_EQ(gpu.device->read(&there->sum), 5 + kRows / 2);
  EXPECT_EQ(gpu.device->read(&there->square_sum), kRows);
}

TEST(GpuOperations, Bf16IsCloseToFp32) {
  const auto product_by = [](Multiplier by) {
    return result_on(
        open_device("cuda"),
        [by](Arrays& a) { a.device.add_product(a.usual(), a.usual(), a.usual(), by); }, 64, 64);
  };
  EXPECT_TRUE(std::ranges::equal(product_by(Multiplier::kBf16), product_by(kFp32),
                                 [](float a, float b) { return std::abs(a - b) < 0.05; }));
}

}  // namespace
}  // namespace alula
