// What surrounds a network: the optimiser, its input and its action.

#include <limits>

#include "model/adam.h"
#include "model/input_encoder.h"
#include "model/network.h"
#include "model/network_shape.h"
#include "policy/action_bounds.h"
#include "support/guarded_matrix.h"
#include "support/own_resources.h"
#include "support/plain_math.h"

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
  explicit Optimised(const AdamOptions& options) : adam(network.model(), options, resources) {
    network.initialize(Random(2));
    adam.initialize();
  }

  Adam::Update step(const Adam::Update& asked, const Fault& earlier = {}) {
    *adam.update() = asked;
    adam.step(network.parameters(), &earlier);
    return *adam.update();
  }

  void draw_gradients(float bound) {
    for (const Block& block : blocks_of(network.model())) {
      for (float& value : block.in(adam.gradients().data()).flat()) {
        value = random.uniform(-bound, bound);
      }
    }
  }

  OwnResources resources;
  Random random{1};
  Network network{model_of({.inputs = 3,
                            .encoder = {4},
                            .gru = {2},
                            .hidden = {5},
                            .outputs = 2,
                            .layer_norm = true},
                           resources.objects),
                  resources};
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
    const auto rates = find_block(ours.network.model(), name).in(plain.decay.data()).flat();
    for (double& rate : rates) {
      rate = options.weight_decay.at(kind);
    }
  }
  for (int step = 0; step < 30; ++step) {
    ours.draw_gradients(step % 3 == 0 ? 0.02F : 2);  // below and above the limits
    const double rate = 0.02 / (1 + step % 4);
    const double norm = plain.step(to_doubles(as_row(ours.adam.gradients())), rate);
    ASSERT_NEAR(ours.step({.learning_rate = rate}).gradient_norm, norm, 1e-6 * norm);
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

void expect_fault(const Adam::Update& update, const char* number) {
  EXPECT_FALSE(update.was_made);
  EXPECT_STREQ(update.fault.subject, "the critic");
  EXPECT_STREQ(update.fault.number, number);
}

/// disturb(optimised) must leave the parameters, the moments and the count of steps alone.
template <class Disturb>
void expect_no_change(const Disturb& disturb) {
  const AdamOptions options{.subject = "the critic", .weight_decay = {1, 1, 1}, .max_value = 1};
  Optimised disturbed(options);
  Optimised calm(options);
  const ConstMatrix parameters = as_row(disturbed.network.parameters());
  for (int round = 0; round < 3; ++round) {
    disturbed.draw_gradients(1);
    calm.draw_gradients(1);
    disturb(disturbed);
    ASSERT_TRUE(has_same_bits(parameters, as_row(calm.network.parameters())));

    // The next step shows whether the moments were touched.
    const Adam::Update update = disturbed.step({.learning_rate = 0.1});
    EXPECT_TRUE(update.was_made && !update.fault);
    calm.step({.learning_rate = 0.1});
    ASSERT_TRUE(has_same_bits(parameters, as_row(calm.network.parameters())));
  }
}

TEST(Adam, ANonFiniteGradientOrLossIsAFaultAndChangesNothing) {
  for (const float bad : {kNan, kInfinity, -kInfinity}) {
    expect_no_change([bad](Optimised& ours) {
      expect_fault(ours.step({.loss = bad, .learning_rate = 0.1}), "loss");
      float& last =
          find_block(ours.network.model(), "output.bias").in(ours.adam.gradients().data())(0, 1);
      const float good = std::exchange(last, bad);
      expect_fault(ours.step({.learning_rate = 0.1}), "gradient");
      last = good;
    });
  }
}

TEST(Adam, AnEmptyBatchOrAnEarlierFaultChangesNothing) {
  expect_no_change([](Optimised& ours) {
    for (const Adam::Update& update :
         {ours.step({.loss = kNan, .learning_rate = 0.1, .is_empty = true}),
          ours.step({.learning_rate = 0.1}, {"the actor", "loss"})}) {
      EXPECT_FALSE(update.was_made);
      EXPECT_FALSE(update.fault);
    }
  });
}

void observe_all(Normalizer& normalizer, ConstMatrix rows) {
  normalizer.observe(rows, std::vector<std::uint8_t>(rows.rows, 1).data());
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
    OwnResources resources;
    Normalizer normalizer(4, resources);
    normalizer.initialize();
    for (int first = 0; first < 2000;) {
      const int count = std::min(random.below(most + 1), 2000 - first);
      observe_all(normalizer, rows.view().row_range(first, count));
      if (random.below(2) == 0) normalizer.refresh();
      first += count;
    }
    normalizer.refresh();
    expect_statistics(normalizer, rows);
  }
}

TEST(Normalizer, LeavesOutRowsThatDoNotCount) {
  const float seen[] = {kNan, 1, 1e30F, 5};
  const float counted[] = {1, 5};
  const std::uint8_t counts[] = {0, 1, 0, 1};
  OwnResources resources;
  Normalizer normalizer(1, resources);
  normalizer.observe({seen, 1, 1}, counts);
  normalizer.observe({seen, 4, 1}, counts);
  normalizer.refresh();
  expect_statistics(normalizer, {counted, 2, 1});
}

TEST(Normalizer, ContinuesFromAssignedStatistics) {
  Random random(2);
  const GuardedMatrix rows(500, 4);
  fill_observations(rows, random);
  const ConstMatrix drifting = rows.view().col_range(0, 1);
  OwnResources resources;
  Normalizer first(1, resources);
  observe_all(first, drifting.top(300));
  first.refresh();
  Normalizer second(1, resources);
  second.assign(first.mean(), first.scale(), 5, first.count());
  observe_all(second, drifting.row_range(300, 200));
  second.refresh();
  expect_statistics(second, drifting);
  EXPECT_EQ(second.limit(), 5);
}

TEST(Normalizer, EpsilonLimitsTheScaleButLeavesAnAssignedOneInPlace) {
  const std::array<float, 2> values = {-4, 4};
  OwnResources resources;
  Normalizer normalizer(1, resources);
  const std::array<std::uint8_t, 2> counts = {1, 1};
  const auto scale_after_two_rows = [&] {
    normalizer.observe({values.data(), 2, 1}, counts.data());
    normalizer.refresh();
    return normalizer.scale()[0];
  };
  normalizer.initialize(9);
  EXPECT_FLOAT_EQ(scale_after_two_rows(), 0.2F);
  normalizer.assign(std::array{0.0F}, std::array{2.0F}, 10, 1e9);
  EXPECT_FLOAT_EQ(scale_after_two_rows(), 2);
}

TEST(InputEncoder, NormalisesOnlyAfterARefreshAndAppendsThePreviousAction) {
  const float seen[] = {1, 5};
  const float observations[] = {7, 1000};
  const float actions[] = {0.5F, -0.5F, 20, 0};
  OwnResources resources;
  InputEncoder encoder(1, true, 2, resources);
  encoder.normalizer->initialize();
  const GuardedMatrix scratch(3, encoder.size());
  const auto encoded = [&] {
    return encoder.encode({observations, 2, 1}, {actions, 2, 2}, scratch);
  };
  observe_all(*encoder.normalizer, {seen, 2, 1});
  EXPECT_TRUE(is_close(encoded(), {7, 0.5, -0.5, 10, 20, 0}, 0));
  encoder.normalizer->refresh();
  EXPECT_TRUE(is_close(encoded(), {2, 0.5, -0.5, 10, 20, 0}, 1e-6));
  EXPECT_TRUE(is_close(InputEncoder(1, false, 0, resources).encode({observations, 2, 1}, {}, {}),
                       {7, 1000}, 0));
}

TEST(ActionBounds, MapBothWaysAndNeverLeaveTheBox) {
  const ActionBounds bounds(
      EnvSpec{.action_low = {0, -3, 4, -3e38F}, .action_high = {10, -1, 4, 3e38F}});
  const float unit[] = {-1, 0.5F, 0.3F, 0, 7, -7, 1, 1};
  const GuardedMatrix action(2, 4, 1);
  bounds.to_env({unit, 2, 4}, action);
  EXPECT_TRUE(is_close(action, {0, -1.5, 4, 0, 10, -3, 4, 3e38F}, 0));
  action(1, 0) = 25;
  bounds.to_unit(action, action);
  EXPECT_TRUE(is_close(action, {-1, 0.5, 0, 0, 1, -1, 0, 1}, 0));
}

}  // namespace
}  // namespace alula::test
