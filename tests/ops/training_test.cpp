// The GRU's gates, the normalising kernels and the optimiser's.

#include "support/devices.h"
#include "support/guarded_matrix.h"
#include "support/plain_math.h"

namespace alula::test {
namespace {

constexpr int kRows = 3;

/// Calls body(device, width, gap, random) on every device.
template <class Body>
void on_each_width(const Body& body) {
  on_each_device([&](Device& device) {
    Random random(1);
    for (const int width : {1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 67}) {
      SCOPED_TRACE(width);
      body(device, width, random.below(3), random);
    }
  });
}

ConstMatrix row_of(const GuardedMatrix& matrix, int row) { return matrix.view().row_range(row, 1); }

TEST(GruGates, MatchTheDefinitionAndItsFiniteDifferences) {
  on_each_width([](Device& device, int width, int gap, Random& random) {
    const GuardedMatrix from_input(kRows, 3 * width, gap, random, 2);
    const GuardedMatrix from_hidden(kRows, 3 * width, gap, random, 2);
    const GuardedMatrix previous(kRows, width, gap, random);
    const GuardedMatrix d_next(kRows, width, gap, random);
    const GuardedMatrix carry(kRows, width, gap, random);
    for (int c = 0; c < 3 * width; ++c) from_input(kRows - 1, c) *= 200;  // saturated

    const GuardedMatrix d_input(from_input.view(), gap);
    const GuardedMatrix d_hidden(from_hidden.view(), gap);
    const GuardedMatrix d_previous(carry.view(), gap);
    const GuardedMatrix next(kRows, width, gap);
    device.gru_gates_forward(d_input, d_hidden, previous, next);
    device.gru_gates_backward(d_input, d_hidden, previous, d_next, d_previous);

    for (int r = 0; r < kRows; ++r) {
      for (int c = 0; c < width; ++c) {  // each unit stands alone
        const auto gates = [&](const GuardedMatrix& all) {
          return ConstMatrix(&all(r, c), 3, 1, width);
        };
        Vector input = to_doubles(gates(from_input));
        Vector hidden = to_doubles(gates(from_hidden));
        Vector state = {previous(r, c)};
        const auto loss = [&] {
          return plain_gru_step(input, hidden, state)[0] * (d_next(r, c) + carry(r, c));
        };
        ASSERT_NEAR(next(r, c), plain_gru_step(input, hidden, state)[0], 1e-6);
        ASSERT_TRUE(is_close(gates(d_input), gradient(input, loss), 2e-6));
        ASSERT_TRUE(is_close(gates(d_hidden), gradient(hidden, loss), 2e-6));
        ASSERT_NEAR(d_previous(r, c), derivative(state[0], loss), 2e-6);
      }
    }
  });
}

TEST(LayerNorm, MatchesTheDefinitionAndItsFiniteDifferences) {
  on_each_width([](Device& device, int width, int gap, Random& random) {
    const GuardedMatrix x(kRows, width, gap, random, 3);
    const GuardedMatrix gain(1, width, 0, random);
    const GuardedMatrix bias(1, width, 0, random);
    const GuardedMatrix dy(kRows, width, gap, random);

    const GuardedMatrix standardized(x.view(), gap);
    const GuardedMatrix inverse_std(1, kRows);
    const GuardedMatrix y(kRows, width, gap);
    device.layer_norm_forward(standardized, gain.data(), bias.data(), inverse_std.data(), y);
    const GuardedMatrix dx(dy.view(), gap);
    const GuardedMatrix dgain(1, width);
    const GuardedMatrix dbias(1, width);
    device.layer_norm_backward(standardized, gain.data(), inverse_std.data(), dx, dgain.data(),
                               dbias.data());
    const GuardedMatrix dx_alone(dy.view(), gap);
    device.layer_norm_backward(standardized, gain.data(), inverse_std.data(), dx_alone, nullptr,
                               nullptr);
    EXPECT_TRUE(has_same_bits(dx, dx_alone));

    Vector gains = to_doubles(gain);
    Vector biases = to_doubles(bias);
    Vector expected_dgain(width);
    Vector expected_dbias(width);
    for (int r = 0; r < kRows; ++r) {
      Vector row = to_doubles(row_of(x, r));
      const Vector weights = to_doubles(row_of(dy, r));
      const auto output = [&] { return plain_layer_norm(row, gains.data(), biases.data()); };
      const auto loss = [&] { return dot(output(), weights); };
      EXPECT_TRUE(is_close(row_of(y, r), output(), 5e-6));
      EXPECT_TRUE(is_close(row_of(dx, r), gradient(row, loss), 2e-5));
      for (int c = 0; c < width; ++c) {
        expected_dgain[c] += derivative(gains[c], loss);
        expected_dbias[c] += derivative(biases[c], loss);
      }
    }
    EXPECT_TRUE(is_close(dgain, expected_dgain, 5e-6));
    EXPECT_TRUE(is_close(dbias, expected_dbias, 5e-6));
  });
}

TEST(LayerNorm, TurnsAConstantRowIntoTheBias) {
  on_each_width([](Device& device, int width, int /*gap*/, Random& random) {
    const GuardedMatrix x(1, width);
    const GuardedMatrix bias(1, width, 0, random);
    fill(x, 2);
    float inverse_std = 0;
    const GuardedMatrix y(1, width);
    device.layer_norm_forward(x, bias.data(), bias.data(), &inverse_std, y);
    EXPECT_TRUE(is_close(y, to_doubles(bias), 2e-4));
  });
}

TEST(Softmax, MatchesTheDefinitionAtAnyOffset) {
  on_each_width([](Device& device, int width, int gap, Random& random) {
    const GuardedMatrix x(kRows, width, gap, random, 3);
    const GuardedMatrix values(1, width, 0, random);
    for (int c = 0; c < width; ++c) {
      x(1, c) -= 300;
      x(2, c) *= 60;
    }
    const GuardedMatrix p(kRows, width, gap);
    const GuardedMatrix log_sum(1, kRows);
    const GuardedMatrix mean(1, kRows);
    device.softmax(x, values.data(), p, log_sum.data(), mean.data());
    for (int r = 0; r < kRows; ++r) {
      Vector expected = to_doubles(row_of(x, r));
      double sum = 0;
      for (double& each : expected) sum += each = std::exp(each);
      for (double& each : expected) each /= sum;
      EXPECT_TRUE(is_close(row_of(p, r), expected, 2e-6));
      EXPECT_NEAR(log_sum(0, r), std::log(sum), 1e-4);
      EXPECT_NEAR(mean(0, r), dot(expected, to_doubles(values)), 2e-6);
    }
  });
}

TEST(Standardize, ShiftsScalesAndClamps) {
  on_each_width([](Device& device, int width, int gap, Random& random) {
    const GuardedMatrix x(kRows, width, gap, random, 3);
    const GuardedMatrix mean(1, width, 0, random);
    const GuardedMatrix scale(1, width, 0, random, 2);
    Vector expected;
    for (int r = 0; r < kRows; ++r) {
      for (int c = 0; c < width; ++c) {
        expected.push_back(std::clamp((double{x(r, c)} - mean(0, c)) * scale(0, c), -2.0, 2.0));
      }
    }
    const GuardedMatrix y(kRows, width, 1);
    device.standardize(x, mean.data(), scale.data(), 2, y);
    EXPECT_TRUE(is_close(y, expected, 3e-7));
  });
}

TEST(Standardize, BackwardScalesTheGradientExceptWhereItClamped) {
  on_each_width([](Device& device, int width, int gap, Random& random) {
    const GuardedMatrix y(kRows, width, gap, random, 3);
    const GuardedMatrix scale(1, width, 0, random, 2);
    const GuardedMatrix gradient(kRows, width, 1, random);
    Vector expected;
    for (int r = 0; r < kRows; ++r) {
      for (int c = 0; c < width; ++c) {
        expected.push_back(std::abs(y(r, c)) < 2 ? double{gradient(r, c)} * scale(0, c) : 0);
        y(r, c) = std::clamp(y(r, c), -2.0F, 2.0F);
      }
    }
    device.standardize_backward(y, scale.data(), 2, gradient);
    EXPECT_TRUE(is_close(gradient, expected, 2e-7));
  });
}

TEST(AddMoments, AddsTheRowsThatCountToEachColumnInDoublePrecision) {
  on_each_width([](Device& device, int width, int gap, Random& random) {
    const GuardedMatrix x(kRows + 1, width, gap, random, 3);
    constexpr std::array<std::uint8_t, kRows + 1> kCounts = {1, 0, 1, 1};
    fill(x.view().row_range(1, 1), std::nanf(""));
    const Vector origin = to_doubles(GuardedMatrix(1, width, 0, random));
    Vector sum(width + 1, 5);
    Vector square_sum(width + 1, 7);
    device.add_moments(x, kCounts.data(), origin.data(), sum.data(), square_sum.data());
    for (int c = 0; c < width; ++c) {
      Vector offsets = to_doubles(x.view().col_range(c, 1));
      offsets.erase(offsets.begin() + 1);
      for (double& offset : offsets) offset -= origin[c];
      EXPECT_NEAR(sum[c], 5 + dot(offsets, Vector(kRows, 1)), 1e-13);
      EXPECT_NEAR(square_sum[c], 7 + dot(offsets, offsets), 1e-13);
    }
    EXPECT_EQ(sum.back(), 5);
    EXPECT_EQ(square_sum.back(), 7);
  });
}

TEST(OptimiserKernels, SumOfSquaresMatchesAPlainLoop) {
  Random random(2);
  on_each_device([&](Device& device) {
    for (int size = 0; size < 10'000; size += size < 140 ? 1 : 3001) {
      const GuardedMatrix values(1, size, 0, random);
      const double expected = dot(to_doubles(values), to_doubles(values));
      float sum = -1;
      device.sum_of_squares(values.flat(), &sum);
      EXPECT_NEAR(sum, expected, 5e-6 * expected) << size;
    }
  });
}

TEST(OptimiserKernels, AdamScalesClipsAndSteps) {
  constexpr AdamStep kStep{.is_due = true,
                           .beta1 = 0.75F,
                           .beta2 = 0.875F,
                           .one_minus_beta1 = 0.25F,
                           .one_minus_beta2 = 0.125F,
                           .step_size = 0.5F,
                           .epsilon = 0.0625F,
                           .gradient_scale = 3,
                           .gradient_limit = 2};
  on_each_width([&](Device& device, int size, int /*gap*/, Random& random) {
    const GuardedMatrix gradients(1, size, 0, random);
    const GuardedMatrix mean(1, size, 0, random);
    const GuardedMatrix square(1, size, 0, random);
    const GuardedMatrix parameters(1, size, 0, random);
    for (float& value : square.flat()) value *= value;
    Vector m = to_doubles(mean);
    Vector v = to_doubles(square);
    Vector p = to_doubles(parameters);
    for (int i = 0; i < size; ++i) {
      const double g = std::clamp(3.0 * gradients(0, i), -2.0, 2.0);
      m[i] = 0.75 * m[i] + 0.25 * g;
      v[i] = 0.875 * v[i] + 0.125 * g * g;
      p[i] -= 0.5 * m[i] / (std::sqrt(v[i]) + 0.0625);
    }
    AdamStep idle = kStep;  // changes nothing, or the next step would be off
    idle.is_due = false;
    device.adam(&idle, gradients.flat(), mean.flat(), square.flat(), parameters.flat());
    device.adam(&kStep, gradients.flat(), mean.flat(), square.flat(), parameters.flat());
    EXPECT_TRUE(is_close(mean, m, 3e-7));
    EXPECT_TRUE(is_close(square, v, 3e-7));
    EXPECT_TRUE(is_close(parameters, p, 1e-6));
  });
}

TEST(OptimiserKernels, PolyakBlendsAndIsExactAtBothEnds) {
  on_each_width([](Device& device, int size, int /*gap*/, Random& random) {
    const GuardedMatrix source(1, size, 0, random);
    for (const float tau : {0.0F, 0.005F, 0.7F, 1.0F}) {
      const GuardedMatrix target(1, size, 0, random);
      Vector expected = to_doubles(target);
      for (int i = 0; i < size; ++i) {
        expected[i] = (1.0 - tau) * expected[i] + double{tau} * source(0, i);
      }
      device.polyak(tau, source.flat(), target.flat());
      EXPECT_TRUE(is_close(target, expected, tau == 0 || tau == 1 ? 0 : 2e-7)) << tau;
    }
  });
}

}  // namespace
}  // namespace alula::test
