#include "model/distribution.h"

#include "support/devices.h"
#include "support/guarded_matrix.h"
#include "support/own_resources.h"
#include "support/plain_math.h"

namespace alula::test {
namespace {

constexpr int kSize = 3;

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
  static constexpr float kAlpha = 0.3F;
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

  on_each_device([&](Device& device) {
    OwnResources resources(device);
    Draw draw(kRows, kSize, resources.memory);
    kSquashedGaussian.draw(device, output, nullptr, noise, draw);
    const GuardedMatrix d_output(kRows, 2 * kSize, 1);
    kSquashedGaussian.draw_backward(device, draw, weight.data(), &kAlpha, dq_da, d_output);
    for (int r = 0; r < kRows; ++r) {
      SCOPED_TRACE(r);
      const auto row = [r](ConstMatrix matrix) { return matrix.row_range(r, 1); };
      Vector variables = to_doubles(row(output));
      const auto sample = [&] { return plain_sample(variables, to_doubles(row(noise))); };
      const auto loss = [&] {
        const double q = dot(sample().action, to_doubles(row(dq_da)));
        return weight(0, r) * (kAlpha * sample().log_probability - q);
      };
      EXPECT_TRUE(is_close(row(draw.action), sample().action, 1e-6));
      EXPECT_TRUE(
          is_close(as_row(draw.log_probability.subspan(r, 1)), {sample().log_probability}, 3e-6));
      EXPECT_TRUE(is_close(row(d_output), gradient(variables, loss), 3e-6));
    }
    EXPECT_EQ(d_output(2, kSize), 0);
    EXPECT_EQ(d_output(3, kSize + 1), 0);
  });
}

TEST(Deterministic, IsTheTanhOfTheOutputWithItsFiniteDifferences) {
  constexpr int kRows = 5;
  Random random(2);
  const GuardedMatrix output(kRows, kSize, 1, random, 2);
  const GuardedMatrix dq_da(kRows, kSize, 2, random);
  const GuardedMatrix weight(1, kRows, 0, random);
  Vector variables = to_doubles(output);
  const auto action = [&] { return plain_activation(Activation::kTanh, variables); };
  Vector d_action = to_doubles(dq_da);
  for (int i = 0; i < kRows * kSize; ++i) d_action[i] *= -weight(0, i / kSize);
  const Vector expected = gradient(variables, [&] { return dot(action(), d_action); });

  on_each_device([&](Device& device) {
    OwnResources resources(device);
    Draw draw(kRows, kSize, resources.memory);
    kDeterministic.draw(device, output, nullptr, {}, draw);
    const GuardedMatrix d_output(kRows, kSize, 1);
    kDeterministic.draw_backward(device, draw, weight.data(), nullptr, dq_da, d_output);
    EXPECT_TRUE(is_close(draw.action, action(), 1e-6));
    EXPECT_TRUE(is_close(d_output, expected, 1e-6));
  });
}

TEST(Gaussian, DrawsAroundTheMeanAndClipsOnlyTheAction) {
  const float mean[] = {0.5F, -0.25F, 3, 0};
  const float log_std[] = {0, std::log(0.5F)};
  const float noise[] = {1, 1, -2.5F, -4};
  on_each_device([&](Device& device) {
    OwnResources resources(device);
    Draw draw(2, 2, resources.memory);
    kGaussian.draw(device, {mean, 2, 2}, log_std, {noise, 2, 2}, draw);
    EXPECT_TRUE(is_close(draw.unsquashed, {1.5, 0.25, 0.5, -2}, 1e-6));
    EXPECT_TRUE(is_close(draw.action, {1, 0.25, 0.5, -1}, 1e-6));
    kGaussian.mode(device, {mean, 2, 2}, draw.action);
    EXPECT_TRUE(is_close(draw.action, {0.5, -0.25, 1, 0}, 0));
  });
}

TEST(Distribution, TheModeOfTheMeanForAnActionIsThatAction) {
  for (const Distribution& each : {kSquashedGaussian, kGaussian, kDeterministic}) {
    for (const float wanted : {-0.9F, 0.0F, 0.4F}) {
      const float output[] = {each.mean_for(wanted), 1};
      float action = 7;
      each.mode(cpu_device(), {output, 1, each.outputs(1)}, {&action, 1, 1});
      EXPECT_NEAR(action, wanted, 1e-6);
    }
    EXPECT_TRUE(std::isfinite(each.mean_for(1)) && std::isfinite(each.mean_for(-1)));
  }
}

struct PlainNormal {
  double log_density(double x) const {
    const double z = (x - mean) / std::exp(log_std);
    return -z * z / 2 - log_std - std::log(2 * std::numbers::pi) / 2;
  }

  /// By the trapezoidal rule, which is all but exact for so smooth an integrand.
  template <class Function>
  double expectation(const Function& function) const {
    const double step = std::exp(log_std) / 2;
    double sum = 0;
    for (int i = -20; i <= 20; ++i) {
      const double x = mean + i * step;
      sum += step * std::exp(log_density(x)) * function(x);
    }
    return sum;
  }

  double mean;
  double log_std;
};

/// Actions of an earlier actor, and a present one that is shown some of them in another order.
struct Compared {
  static constexpr int kRows = 6;

  /// Per sample, the sum of term(present, earlier, action) over its agents' elements.
  template <class Term>
  Vector sums(const Term& term) const {
    Vector result(kRows / agents);
    for (int row = 0; row < kRows; ++row) {
      const int recorded = recorded_row.at(row);
      for (int c = 0; c < kSize && recorded >= 0; ++c) {
        result[row / agents] +=
            term(PlainNormal{means[row * kSize + c], log_stds[c]},
                 PlainNormal{old_output(recorded, c), old_log_std(0, c)}, action(recorded, c));
      }
    }
    return result;
  }

  Vector log_ratio() const {
    return sums(
        [](auto now, auto old, double a) { return now.log_density(a) - old.log_density(a); });
  }
  Vector kl() const {
    return sums([](auto now, auto old, double /*action*/) {
      return now.expectation([&](double x) { return now.log_density(x) - old.log_density(x); });
    });
  }
  Vector entropy() const {
    return sums([](auto now, auto /*old*/, double /*action*/) {
      return now.expectation([&](double x) { return -now.log_density(x); });
    });
  }

  int agents;
  Random random{3};
  std::array<int, kRows> recorded_row = {4, 5, 0, -1, 7, 2};
  GuardedMatrix action{8, kSize, 1, random, 1.5F};
  GuardedMatrix old_output{8, kSize, 2, random};
  GuardedMatrix old_log_std{1, kSize, 0, random, 0.5F};
  GuardedMatrix output{kRows, kSize, 1, random};
  GuardedMatrix log_std{1, kSize, 0, random, 0.5F};
  Vector means = to_doubles(output);
  Vector log_stds = to_doubles(log_std);
};

void expect_true_comparison(Device& device, int agents) {
  constexpr float kDEntropy = -0.3F;
  Compared given{agents};
  const int samples = Compared::kRows / agents;
  OwnResources resources(device);
  Comparison found(samples + 1, agents, kSize, resources.memory);
  found.recorded_row = given.recorded_row.data();
  found.recorded_action = given.action;
  found.recorded_output = given.old_output;
  found.recorded_log_std = given.old_log_std.data();
  for (int repeat = 0; repeat < 2; ++repeat) {  // the first one's sums must not stay
    kGaussian.compare(device, given.output, given.log_std.data(), found);
  }
  EXPECT_TRUE(is_close(as_row(found.log_ratio.first(samples)), given.log_ratio(), 3e-6));
  EXPECT_TRUE(is_close(as_row(found.kl.first(samples)), given.kl(), 3e-6));
  EXPECT_TRUE(is_close(as_row(found.entropy.first(samples)), given.entropy(), 3e-6));

  const GuardedMatrix d_log_ratio(1, samples, 0, given.random);
  const GuardedMatrix d_output(Compared::kRows, kSize, 1);
  const GuardedMatrix d_log_std(1, kSize);
  fill(d_output, 0);
  kGaussian.compare_backward(device, found, d_log_ratio.data(), &kDEntropy, d_output,
                             d_log_std.data());
  const auto loss = [&] {  // all agents of the first sample have acted
    return dot(to_doubles(d_log_ratio), given.log_ratio()) +
           kDEntropy * given.entropy()[0] / agents;
  };
  EXPECT_TRUE(is_close(d_output, gradient(given.means, loss), 3e-6));
  EXPECT_TRUE(is_close(d_log_std, gradient(given.log_stds, loss), 3e-6));
}

TEST(Gaussian, ComparisonsMatchTheDensityItsIntegralsAndFiniteDifferences) {
  for (const int agents : {1, 2, 3}) {
    SCOPED_TRACE(agents);
    on_each_device([&](Device& device) { expect_true_comparison(device, agents); });
  }
}

}  // namespace
}  // namespace alula::test
