// What surrounds a network: the optimiser, its input and its action.

#include <limits>

#include "alula/errors.h"
#include "nn/action_bounds.h"
#include "nn/adam.h"
#include "nn/input_encoder.h"
#include "nn/network.h"
#include "nn/squashed_gaussian.h"
#include "support/guarded_matrix.h"
#include "support/plain_math.h"
#include "support/simd_targets.h"

namespace alula::test {
namespace {

constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
constexpr float kInfinity = std::numeric_limits<float>::infinity();

/// Adam as Kingma and Ba wrote it, with Loshchilov and Hutter's decay.
struct PlainAdam {
  double step(const Vector& gradients, double learning_rate) {
    const double norm = std::sqrt(dot(gradients, gradients));
    steps += 1;
    for (std::size_t i = 0; i < parameters.size(); ++i) {
      double g = gradients[i];
      if (options.max_norm > 0) g *= std::min(1.0, options.max_norm / norm);
      if (options.max_value > 0) g = std::clamp(g, -options.max_value, options.max_value);
      m[i] = options.beta1 * m[i] + (1 - options.beta1) * g;
      v[i] = options.beta2 * v[i] + (1 - options.beta2) * g * g;
      const double m_hat = m[i] / (1 - std::pow(options.beta1, steps));
      const double v_hat = v[i] / (1 - std::pow(options.beta2, steps));
      parameters[i] -=
          learning_rate * (m_hat / (std::sqrt(v_hat) + options.epsilon) + decay[i] * parameters[i]);
    }
    return norm;
  }

  AdamOptions options;
  Vector parameters;
  Vector decay = Vector(parameters.size());
  Vector m = decay;
  Vector v = decay;
  double steps = 0;
};

struct Optimised {
  explicit Optimised(const AdamOptions& options) : adam(network.layout(), options) {}

  void draw_gradients(float bound) {
    for (const Layout::Entry& entry : network.layout().entries()) {
      for (float& value : entry.block.in(adam.gradients().data()).flat()) {
        value = random.uniform(-bound, bound);
      }
    }
  }

  Random random{1};
  Network network{
      {.inputs = 3, .encoder = {4}, .gru = {2}, .hidden = {5}, .outputs = 2, .layer_norm = true},
      Random(2)};
  Adam adam;
};

void expect_plain_adam(const AdamOptions& options) {
  Optimised ours(options);
  PlainAdam plain{options, to_doubles(as_row(ours.network.parameters()))};
  for (const auto& [name, kind] : {std::pair{"encoder.0.weight", 0},
                                   {"gru.0.weight_ih", 1},
                                   {"gru.0.weight_hh", 1},
                                   {"hidden.0.weight", 1},
                                   {"output.weight", 2}}) {
    const auto rates = ours.network.layout().find(name).in(plain.decay.data()).flat();
    for (double& rate : rates) {
      rate = options.weight_decay.at(kind);
    }
  }
  for (int step = 0; step < 30; ++step) {
    ours.draw_gradients(step % 3 == 0 ? 0.02F : 2);  // below and above the limits
    const double rate = 0.02 / (1 + step % 4);
    const double norm = plain.step(to_doubles(as_row(ours.adam.gradients())), rate);
    ASSERT_NEAR(ours.adam.step(ours.network.parameters(), rate, 0), norm, 1e-6 * norm);
    ASSERT_TRUE(is_close(as_row(ours.network.parameters()), plain.parameters, 2e-6)) << step;
  }
}

TEST(Adam, FollowsThePaper) {
  expect_plain_adam({.subject = "defaults"});
  expect_plain_adam({.subject = "others", .beta1 = 0.5, .beta2 = 0.8, .epsilon = 0.1});
  expect_plain_adam({.subject = "no averaging", .beta1 = 0, .beta2 = 0});
}

TEST(Adam, DecaysEachKindOfWeightApartAndNoBias) {
  expect_plain_adam({.subject = "input", .weight_decay = {0.5, 0, 0}});
  expect_plain_adam({.subject = "hidden", .weight_decay = {0, 0.5, 0}});
  expect_plain_adam({.subject = "output", .weight_decay = {0, 0, 0.5}});
}

TEST(Adam, ClipsByNormAndByValue) {
  expect_plain_adam({.subject = "norm", .max_norm = 1});
  expect_plain_adam({.subject = "value", .max_value = 0.5});
  expect_plain_adam({.subject = "both", .max_norm = 4, .max_value = 0.3});
}

TEST(Adam, ANonFiniteGradientOrLossChangesNothing) {
  const AdamOptions options{.subject = "the critic", .weight_decay = {1, 1, 1}, .max_value = 1};
  Optimised disturbed(options);
  Optimised calm(options);
  for (const float bad : {kNan, kInfinity, -kInfinity}) {
    disturbed.draw_gradients(1);
    calm.draw_gradients(1);
    const std::span<float> parameters = disturbed.network.parameters();
    EXPECT_THROW(disturbed.adam.step(parameters, 0.1, bad), TrainingError);
    float& last =
        disturbed.network.layout().find("output.bias").in(disturbed.adam.gradients().data())(0, 1);
    const float good = std::exchange(last, bad);
    EXPECT_THROW(disturbed.adam.step(parameters, 0.1, 0), TrainingError);
    ASSERT_TRUE(has_same_bits(as_row(parameters), as_row(calm.network.parameters())));

    last = good;  // the next step shows whether the moments were touched
    disturbed.adam.step(parameters, 0.1, 0);
    calm.adam.step(calm.network.parameters(), 0.1, 0);
    ASSERT_TRUE(has_same_bits(as_row(parameters), as_row(calm.network.parameters())));
  }
}

/// The columns: drifting, a huge mean with a small spread, constant, and tiny.
void fill_observations(Matrix rows, Random& random) {
  for (int r = 0; r < rows.rows; ++r) {
    rows(r, 0) = random.normal() + static_cast<float>(r) / 100;
    rows(r, 1) = 1e7F + 3 * random.normal();
    rows(r, 2) = -123.456F;
    rows(r, 3) = 1e-3F * random.normal();
  }
}

void expect_statistics(const Normalizer& normalizer, ConstMatrix rows) {
  EXPECT_EQ(normalizer.count(), rows.rows);
  for (int c = 0; c < rows.cols; ++c) {
    const auto [mean, variance] = two_pass_statistics(to_doubles(rows.col_range(c, 1)));
    EXPECT_NEAR(normalizer.mean()[c], mean, 1e-7 * (std::fabs(mean) + std::sqrt(variance))) << c;
    EXPECT_NEAR(normalizer.scale()[c] * std::sqrt(variance + 1e-8), 1, 1e-6) << c;
  }
}

TEST(Normalizer, MatchesTwoPassStatisticsHoweverTheRowsArrive) {
  Random random(1);
  const GuardedMatrix rows(2000, 4, 1);
  fill_observations(rows, random);
  for (const int most : {1, 10, 2000}) {
    Normalizer normalizer(4);
    for (int first = 0; first < 2000;) {
      const int count = std::min(random.below(most + 1), 2000 - first);
      normalizer.observe(rows.view().row_range(first, count));
      if (random.below(2) == 0) normalizer.refresh();
      first += count;
    }
    normalizer.refresh();
    expect_statistics(normalizer, rows);
  }
}

TEST(Normalizer, ContinuesFromAssignedStatistics) {
  Random random(2);
  const GuardedMatrix rows(500, 4);
  fill_observations(rows, random);
  const ConstMatrix drifting = rows.view().col_range(0, 1);
  Normalizer first(1);
  first.observe(drifting.top(300));
  first.refresh();
  Normalizer second(1);
  second.assign(first.mean(), first.scale(), 5, first.count());
  second.observe(drifting.row_range(300, 200));
  second.refresh();
  expect_statistics(second, drifting);
  EXPECT_EQ(second.limit(), 5);
}

TEST(InputEncoder, NormalisesOnlyAfterARefreshAndAppendsThePreviousAction) {
  const float seen[] = {1, 5};
  const float observations[] = {7, 1000};
  const float actions[] = {0.5F, -0.5F, 20, 0};
  InputEncoder encoder(1, true, 2);
  const GuardedMatrix scratch(3, encoder.size());
  const auto encoded = [&] {
    return encoder.encode({observations, 2, 1}, {actions, 2, 2}, scratch);
  };
  encoder.normalizer->observe({seen, 2, 1});
  EXPECT_TRUE(is_close(encoded(), {7, 0.5, -0.5, 10, 20, 0}, 0));
  encoder.normalizer->refresh();
  EXPECT_TRUE(is_close(encoded(), {2, 0.5, -0.5, 10, 20, 0}, 1e-6));
  EXPECT_TRUE(
      is_close(InputEncoder(1, false, 0).encode({observations, 2, 1}, {}, {}), {7, 1000}, 0));
}

TEST(ActionBounds, MapBothWaysAndNeverLeaveTheBox) {
  const ActionBounds bounds({0, -3, 4, -3e38F}, {10, -1, 4, 3e38F});
  const float unit[] = {-1, 0.5F, 0.3F, 0, 7, -7, 1, 1};
  const GuardedMatrix action(2, 4, 1);
  bounds.to_env({unit, 2, 4}, action);
  EXPECT_TRUE(is_close(action, {0, -1.5, 4, 0, 10, -3, 4, 3e38F}, 0));
  action(1, 0) = 25;
  bounds.to_unit(action, action);
  EXPECT_TRUE(is_close(action, {-1, 0.5, 0, 0, 1, -1, 0, 1}, 0));
}

struct PlainSample {
  Vector action;
  double log_probability = 0;
};

PlainSample plain_sample(const Vector& output, const Vector& noise) {
  PlainSample result;
  for (std::size_t i = 0; i < noise.size(); ++i) {
    const double deviation = std::exp(std::clamp(output[noise.size() + i], -20.0, 2.0));
    const double u = output[i] + deviation * noise[i];
    const double density =
        std::exp(-noise[i] * noise[i] / 2) / (deviation * std::sqrt(2 * std::numbers::pi));
    result.action.push_back(std::tanh(u));
    result.log_probability += std::log(density) + 2 * std::log(std::cosh(u));
  }
  return result;
}

TEST(SquashedGaussian, MatchesTheDensityAndItsFiniteDifferences) {
  constexpr int kRows = 11;
  constexpr int kSize = 3;
  constexpr float kAlpha = 0.3F;
  Random random(1);
  const GuardedMatrix output(kRows, 2 * kSize, 1, random, 1.5F);
  const GuardedMatrix noise(kRows, kSize, 0, random, 2);
  const GuardedMatrix dq_da(kRows, kSize, 2, random);
  const GuardedMatrix weight(1, kRows, 0, random);
  output(0, 0) = 12;  // saturated
  output(1, 1) = -200;
  output(2, kSize) = 2.5F;  // clamped
  output(3, kSize + 1) = -25;
  output(4, kSize + 2) = -19.5F;
  weight(0, 5) = 0;

  on_each_target([&] {
    SquashedGaussian distribution(kRows + 2, kSize);
    const ConstMatrix action = distribution.sample(output, noise);
    const GuardedMatrix d_output(kRows, 2 * kSize, 1);
    distribution.backward(weight.flat(), kAlpha, dq_da, d_output);
    for (int r = 0; r < kRows; ++r) {
      SCOPED_TRACE(r);
      const auto row = [r](ConstMatrix matrix) { return matrix.row_range(r, 1); };
      Vector variables = to_doubles(row(output));
      const auto sample = [&] { return plain_sample(variables, to_doubles(row(noise))); };
      const auto loss = [&] {
        const double q = dot(sample().action, to_doubles(row(dq_da)));
        return weight(0, r) * (kAlpha * sample().log_probability - q);
      };
      EXPECT_TRUE(is_close(row(action), sample().action, 1e-6));
      EXPECT_TRUE(is_close(as_row(distribution.log_probability().subspan(r, 1)),
                           {sample().log_probability}, 3e-6));
      EXPECT_TRUE(is_close(row(d_output), gradient(variables, loss), 3e-6));
    }
    EXPECT_EQ(d_output(2, kSize), 0);
    EXPECT_EQ(d_output(3, kSize + 1), 0);
  });
}

}  // namespace
}  // namespace alula::test
