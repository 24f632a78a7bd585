#include "model/distribution.h"
#include "support/devices.h"
#include "support/guarded_matrix.h"
#include "support/own_resources.h"
#include "support/plain_math.h"

namespace alula::test {
namespace {

constexpr int kWidth = 6;
constexpr std::array kEnds = {3, 4, 6};
constexpr Distribution kDiscrete{
    Distribution::Squash::kArgmax, Distribution::Spread::kNone, {kEnds.data(), 3}};

/// Of each of the 3 × 1 × 2 joint actions, as a product of softmaxes.
Vector joint_probabilities(const Vector& logits, int row) {
  const auto weight = [&](int column) { return std::exp(logits[row * kWidth + column]); };
  Vector joint;
  for (int first = 0; first < 3; ++first) {
    for (int last = 4; last < 6; ++last) {
      joint.push_back(weight(first) / (weight(0) + weight(1) + weight(2)) * weight(last) /
                      (weight(4) + weight(5)));
    }
  }
  return joint;
}

TEST(Categorical, DrawsEachJointActionAsOftenAsItIsLikely) {
  constexpr int kRows = 40'000;
  const std::vector<float> logits = {0.5F, -1.5F, 1, 7, 30, 29};
  const Vector expected = joint_probabilities({logits.begin(), logits.end()}, 0);
  on_each_device([&](Device& device) {
    OwnResources resources(device);
    const Matrix output = resources.memory.matrix(kRows, kWidth);
    const Matrix noise = resources.memory.matrix(kRows, kWidth);
    for (int r = 0; r < kRows; ++r) std::ranges::copy(logits, output.row(r));
    device.gaussian_noise(1, noise.flat());
    Draw draw(kRows, kWidth, resources.memory);
    kDiscrete.draw(device, output, nullptr, noise, draw);
    Vector shares(expected.size());
    for (int r = 0; r < kRows; ++r) {
      ASSERT_EQ(draw.action(r, 3), 1);
      for (int joint = 0; joint < 6; ++joint) {
        shares[joint] += draw.action(r, joint / 2) * draw.action(r, 4 + joint % 2) / kRows;
      }
    }
    for (int joint = 0; joint < 6; ++joint) EXPECT_NEAR(shares[joint], expected[joint], 0.008);
  });
}

TEST(Categorical, TheModeIsTheFirstLargestAndShowsAnOverflow) {
  const std::vector<float> logits = {1, 2, 2, -5, 0, HUGE_VALF};
  on_each_device([&](Device& device) {
    std::vector<float> action(kWidth);
    kDiscrete.mode(device, {logits.data(), 1, kWidth}, {action.data(), 1, kWidth});
    EXPECT_EQ(std::vector(action.begin(), action.end() - 1), (std::vector<float>{0, 1, 0, 1, 0}));
    EXPECT_TRUE(std::isnan(action.back()));
  });
}

void expect_true_comparison(Device& device, int agents) {
  constexpr int kRows = 6;
  static constexpr float kDEntropy = -0.3F;
  const int samples = kRows / agents;
  const std::array<int, kRows> recorded_row = {4, 5, 0, -1, 3, 2};  // row i took joint action i
  Random random(3);
  const GuardedMatrix output(kRows, kWidth, 1, random, 3);
  const GuardedMatrix old_output(kRows, kWidth, 2, random, 3);
  const GuardedMatrix d_log_ratio(1, samples, 0, random);
  const GuardedMatrix action(kRows, kWidth, 1);
  fill(action, 0);
  for (int i = 0; i < kRows; ++i) action(i, i / 2) = action(i, 3) = action(i, 4 + i % 2) = 1;

  Vector logits = to_doubles(output);
  const auto plain = [&] {
    std::array<Vector, 3> sums = {Vector(samples), Vector(samples), Vector(samples)};
    auto& [log_ratio, kl, entropy] = sums;
    for (int row = 0; row < kRows; ++row) {
      const int recorded = recorded_row.at(row);
      if (recorded < 0) continue;
      const Vector now = joint_probabilities(logits, row);
      const Vector old = joint_probabilities(to_doubles(old_output), recorded);
      log_ratio[row / agents] += std::log(now[recorded] / old[recorded]);
      for (std::size_t i = 0; i < now.size(); ++i) {
        kl[row / agents] += now[i] * std::log(now[i] / old[i]);
        entropy[row / agents] -= now[i] * std::log(now[i]);
      }
    }
    return sums;
  };

  OwnResources resources(device);
  Comparison found(samples, agents, kWidth, resources.memory);
  found.recorded_row = recorded_row.data();
  found.recorded_action = action;
  found.recorded_output = old_output;
  kDiscrete.compare(device, output, nullptr, found);
  EXPECT_TRUE(is_close(as_row(found.log_ratio), plain()[0], 1e-5));
  EXPECT_TRUE(is_close(as_row(found.kl), plain()[1], 1e-5));
  EXPECT_TRUE(is_close(as_row(found.entropy), plain()[2], 1e-5));

  const GuardedMatrix d_output(kRows, kWidth, 1);
  fill(d_output, 0);
  kDiscrete.compare_backward(device, found, d_log_ratio.data(), &kDEntropy, d_output, nullptr);
  const auto loss = [&] {
    return dot(to_doubles(d_log_ratio), plain()[0]) + dot(Vector(samples, kDEntropy), plain()[2]);
  };
  EXPECT_TRUE(is_close(d_output, gradient(logits, loss), 1e-5));
}

TEST(Categorical, ComparisonsMatchSumsOverAllActionsAndFiniteDifferences) {
  for (const int agents : {1, 2, 3}) {
    SCOPED_TRACE(agents);
    on_each_device([&](Device& device) { expect_true_comparison(device, agents); });
  }
}

}  // namespace
}  // namespace alula::test
