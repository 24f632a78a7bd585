#include "experience/rollout.h"

#include <set>

#include "experience/minibatches.h"
#include "support/guarded_matrix.h"
#include "support/own_resources.h"

namespace alula::test {
namespace {

using enum Outcome;

using Sample = Minibatches::Sample;

Rollout empty_rollout(Resources& resources, int envs, int steps, int agents = 1) {
  return {Problem{.envs = envs, .agents = agents, .action = 1}, steps, resources.memory};
}

void compute_advantages(const Rollout& rollout, const AdvantageOptions& options, float factor) {
  rollout.compute_advantages(cpu_device(), options, &factor);
}

/// Three steps of the second of two environments, with rewards 1, 2, 3 and values 4, 8, 16. The
/// true successors are worth 100 after the middle step and 32 after the last.
Rollout three_steps(Resources& resources, Outcome middle, Outcome last) {
  Rollout rollout = empty_rollout(resources, 2, 3);
  for (const std::span<float> values : {rollout.value, rollout.final_value, rollout.advantage}) {
    std::ranges::fill(values, 1e6F);
  }
  const std::uint8_t active[] = {1, 1};
  const Outcome ends[] = {kRunning, middle, last};
  for (int step = 0; step < 3; ++step) {
    const float rewards[] = {-7, static_cast<float>(step + 1)};
    const Outcome outcomes[] = {kRunning, ends[step]};
    rollout.store(resources.device, step,
                  {{{}, {}, active, {}}, {}, rewards, outcomes, {}, {}, OutcomeCounts(outcomes)});
    rollout.at_step(rollout.value, step)(1, 0) = static_cast<float>(4 << step);
  }
  rollout.at_step(rollout.final_value, 1)(1, 0) = 100;
  rollout.at_step(rollout.final_value, 2)(1, 0) = 32;
  return rollout;
}

ConstMatrix second_env(std::span<const float> values) { return {values.data() + 1, 3, 1, 2}; }

// With γ = λ = 1/2:
//   A₂ = 3 − 16 + (32 / 2 or 0) = 3 or −13
//   A₁ = 2 − 8 + (16 / 2 + A₂ / 4 while running, else 100 / 2 or 0) = 2.75, −1.25, 44 or −6
//   A₀ = 1 − 4 + 8 / 2 + A₁ / 4
Rollout::Fit fit_of(const Rollout& rollout) {
  Rollout::Fit fit;
  rollout.measure_fit(cpu_device(), &fit);
  return fit;
}

TEST(Advantages, MatchNumbersWorkedOutOnPaper) {
  OwnResources resources;
  const std::vector<double> unbroken = {1.6875, 2.75, 3};
  const std::vector<double> middle_bootstraps = {12, 44, 3};
  const std::vector<double> middle_stops = {-0.5, -6, 3};
  const std::vector<double> last_stops = {0.6875, -1.25, -13};
  for (const bool at_time_limit : {true, false}) {
    for (const bool at_termination : {false, true}) {
      SCOPED_TRACE(testing::Message() << "bootstrap_time_limit " << at_time_limit
                                      << ", ignore_termination " << at_termination);
      const auto matches = [&](Outcome middle, Outcome last, const std::vector<double>& expected) {
        const Rollout rollout = three_steps(resources, middle, last);
        compute_advantages(rollout, {0.5, 0.5, at_time_limit, at_termination}, 1);
        EXPECT_TRUE(is_close(second_env(rollout.value_target),
                             {4 + expected[0], 8 + expected[1], 16 + expected[2]}, 0));
        return is_close(second_env(rollout.advantage), expected, 0);
      };
      const double after_termination = at_termination ? 44 : -6;
      const double after_time_limit = at_time_limit ? 44 : -6;
      EXPECT_TRUE(matches(kRunning, kRunning, unbroken));
      EXPECT_TRUE(matches(kRunning, kRestarted, unbroken));
      EXPECT_TRUE(matches(kRunning, kTerminated, at_termination ? unbroken : last_stops));
      EXPECT_TRUE(matches(kRunning, kTruncated, at_time_limit ? unbroken : last_stops));
      EXPECT_TRUE(matches(kRestarted, kRunning, middle_bootstraps));
      EXPECT_TRUE(
          matches(kTerminated, kRunning, at_termination ? middle_bootstraps : middle_stops));
      EXPECT_TRUE(matches(kTruncated, kRunning, at_time_limit ? middle_bootstraps : middle_stops));
      EXPECT_TRUE(
          matches(kTerminated, kTruncated,
                  {1 + after_termination / 4, after_termination, at_time_limit ? 3.0 : -13}));
      EXPECT_TRUE(
          matches(kTruncated, kTerminated,
                  {1 + after_time_limit / 4, after_time_limit, at_termination ? 3.0 : -13}));
      EXPECT_TRUE(matches(kTruncated, kSkipped, {1 + after_time_limit / 4, after_time_limit, 0}));
    }
  }
}

TEST(Advantages, LambdaSpansOneStepErrorsToWholeReturns) {
  OwnResources resources;
  const Rollout rollout = three_steps(resources, kRunning, kTerminated);
  compute_advantages(rollout, {.gamma = 0.5, .lambda = 0}, 1);
  EXPECT_TRUE(is_close(second_env(rollout.value_target), {1 + 4, 2 + 8, 3}, 0));
  compute_advantages(rollout, {.gamma = 0.5, .lambda = 1}, 10);  // with rewards scaled
  EXPECT_TRUE(is_close(second_env(rollout.value_target), {10 + 10 + 7.5, 20 + 15, 30}, 0));
}

TEST(Advantages, CuttingEndsOnlyRunningEpisodes) {
  OwnResources resources;
  const float next_values[] = {0, 20};
  for (const auto& [middle, expected] :
       {std::pair{kRunning, 4.0F}, {kTruncated, 44}, {kTerminated, -6}}) {
    const Rollout rollout = three_steps(resources, middle, kRunning);
    rollout.cut_episodes(resources.device, 1, next_values);
    compute_advantages(rollout, {0.5, 0.5}, 1);
    EXPECT_EQ(second_env(rollout.advantage)(1, 0), expected);
  }
}

TEST(Rollout, ExplainedVarianceLeavesOutSkippedSteps) {
  OwnResources resources;
  const Rollout rollout = empty_rollout(resources, 3, 1);
  std::ranges::fill(rollout.outcome, kTerminated);
  rollout.outcome[2] = kSkipped;
  rollout.value[2] = 50;
  compute_advantages(rollout, {}, 1);
  EXPECT_TRUE(std::isnan(Rollout::explained_variance(fit_of(rollout))));
  rollout.reward[1] = 4;  // targets 0 and 4, errors 0 and 2
  rollout.value[1] = 2;
  compute_advantages(rollout, {}, 1);
  EXPECT_DOUBLE_EQ(Rollout::explained_variance(fit_of(rollout)), 0.75);
}

struct Selected {
  int row;
  int index;
};

/// The selected minibatch's samples of these kinds.
std::vector<Selected> selected(const Minibatches& minibatches,
                               const std::set<Sample::Kind>& kinds = {Sample::kRl,
                                                                      Sample::kImitation}) {
  std::vector<Selected> found;
  for (int row = 0; row < minibatches.rows(); ++row) {
    const auto [kind, index] = minibatches.samples()[row];
    if (kinds.contains(kind)) found.push_back({row, index});
  }
  return found;
}

/// The rollout indices in each minibatch.
std::vector<std::vector<int>> deal(Minibatches& minibatches) {
  std::vector<std::vector<int>> dealt(minibatches.count());
  for (int i = 0; i < minibatches.count(); ++i) {
    minibatches.select(i);
    for (const auto [row, index] : selected(minibatches)) dealt[i].push_back(index);
  }
  return dealt;
}

TEST(Minibatches, LeaveNoSampleAlone) {
  OwnResources resources;
  const Rollout rollout = empty_rollout(resources, 1, 65);
  Minibatches minibatches(rollout, 1, 64, 0, resources);
  minibatches.initialize(Random(1));
  const auto dealt = deal(minibatches);
  ASSERT_EQ(dealt.size(), 2U);
  EXPECT_EQ(std::set({dealt[0].size(), dealt[1].size()}), std::set<std::size_t>({32, 33}));

  const Rollout tiny = empty_rollout(resources, 1, 1);
  Minibatches single(tiny, 1, 64, 0, resources);
  single.initialize(Random(1));
  EXPECT_EQ(deal(single), std::vector(1, std::vector{0}));
}

TEST(Minibatches, KeepTheirOrderUntilShuffledUniformly) {
  OwnResources resources;
  const Rollout rollout = empty_rollout(resources, 1, 3);
  Minibatches minibatches(rollout, 1, 3, 0, resources);
  minibatches.initialize(Random(1));
  EXPECT_EQ(deal(minibatches)[0], std::vector({0, 1, 2}));
  std::multiset<std::vector<int>> orders;
  for (int i = 0; i < 6000; ++i) {
    minibatches.initialize(Random(i));
    minibatches.shuffle();
    orders.insert(deal(minibatches)[0]);
  }
  std::vector<int> order = {0, 1, 2};
  do {
    EXPECT_NEAR(static_cast<double>(orders.count(order)), 1000, 130);
  } while (std::next_permutation(order.begin(), order.end()));
}

TEST(Minibatches, HoldImitationRowsInProportion) {
  OwnResources resources;
  const Rollout rollout = empty_rollout(resources, 8, 13);
  Minibatches minibatches(rollout, 1, 20, 2, resources);
  minibatches.initialize(Random(2));
  minibatches.shuffle();
  ASSERT_EQ(minibatches.count(), 6);
  for (int i = 0; i < 6; ++i) {
    minibatches.select(i);
    EXPECT_EQ(selected(minibatches, {Sample::kRl}).size(), 13U);
    EXPECT_NEAR(static_cast<double>(selected(minibatches, {Sample::kImitation}).size()), 26.0 / 6,
                0.99);
  }
  EXPECT_EQ(minibatches.scarce_kind(), Sample::kNone);
  EXPECT_EQ(Minibatches(rollout, 1, 4, 1, resources).scarce_kind(), Sample::kImitation);
  EXPECT_EQ(Minibatches(rollout, 1, 4, 7, resources).scarce_kind(), Sample::kRl);
}

/// A random rollout whose inputs and memories hold their own row numbers.
struct Recording {
  Recording(Random& random, Resources& resources)
      : agents(1 + random.below(3)),
        chunk_length(1 + random.below(2) * random.below(7)),
        envs(1 + random.below(6)),
        rollout(empty_rollout(resources, envs, 1 + random.below(20), agents)),
        recorded(envs * agents * rollout.steps,
                 envs * agents * ceil_div(rollout.steps, chunk_length), 2, 3, resources.memory) {
    for (Outcome& outcome : rollout.outcome) outcome = random.below(8) == 0 ? kSkipped : kRunning;
    for (const Matrix& matrix : {recorded.input, recorded.memory}) {
      for (int r = 0; r < matrix.rows; ++r) {
        fill(matrix.row_range(r, 1), static_cast<float>(r + 1));
      }
    }
    for (std::size_t i = 0; i < rollout.outcome.size(); ++i) {
      std::fill_n(&recorded.starts[i * agents], agents, random.below(2));
    }
  }

  int agents;
  int chunk_length;
  int envs;
  Rollout rollout;
  RecordedInputs recorded;
};

void expect_gathered(const Recording& recording, const Minibatches& minibatches,
                     const RecordedInputs& inputs) {
  const auto& [agents, length, envs, rollout, recorded] = recording;
  std::vector<int> chunk_start(minibatches.chunks(), -1);
  for (const auto [row, index] : selected(minibatches)) {
    ASSERT_LT(row, minibatches.rows());
    const int chunk = row % minibatches.chunks();
    const int step = index / rollout.envs;
    ASSERT_EQ(row / minibatches.chunks(), step % length);
    const int stored = step / length * rollout.envs + index % rollout.envs;
    if (chunk_start[chunk] < 0) chunk_start[chunk] = stored;
    ASSERT_EQ(chunk_start[chunk], stored) << "a column mixes chunks";
    for (int agent = 0; agent < agents; ++agent) {
      ASSERT_EQ(inputs.input.row(row * agents + agent)[1], index * agents + agent + 1);
      ASSERT_EQ(inputs.starts[row * agents + agent], recorded.starts[index * agents + agent]);
      ASSERT_EQ(inputs.memory.row(chunk * agents + agent)[2], stored * agents + agent + 1);
    }
  }
}

TEST(Minibatches, DealEveryStepOnceWithItsInputAndMemory) {
  for (int seed = 0; seed < 300 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    OwnResources resources;
    const Recording recording(random, resources);
    const Rollout& rollout = recording.rollout;
    const int imitation_envs = random.below(2) * random.below(rollout.envs + 1);
    // At least a chunk of each environment, so that both kinds reach every minibatch.
    const int least = imitation_envs > 0 ? rollout.envs * recording.chunk_length : 1;
    Minibatches minibatches(rollout, recording.chunk_length, least + random.below(30),
                            imitation_envs, resources);
    ASSERT_EQ(minibatches.scarce_kind(), Sample::kNone);
    const RecordedInputs inputs(minibatches.max_rows() * recording.agents,
                                minibatches.max_chunks() * recording.agents, 2, 3,
                                resources.memory);
    minibatches.initialize(random);
    minibatches.shuffle();

    std::vector<int> visits(rollout.outcome.size());
    const auto visit = [&](const std::vector<Selected>& samples, bool is_imitation) {
      for (const auto [row, index] : samples) {
        ++visits.at(index);
        ASSERT_EQ(index % rollout.envs >= rollout.envs - imitation_envs, is_imitation);
      }
    };
    for (int i = 0; i < minibatches.count(); ++i) {
      minibatches.select(i);
      ASSERT_TRUE(minibatches.chunks() >= 1 && minibatches.chunks() <= minibatches.max_chunks());
      visit(selected(minibatches, {Sample::kRl}), false);
      visit(selected(minibatches, {Sample::kImitation}), true);
      minibatches.gather(recording.recorded, recording.agents, inputs);
      expect_gathered(recording, minibatches, inputs);
    }
    for (std::size_t i = 0; i < visits.size(); ++i) {
      ASSERT_EQ(visits[i], rollout.outcome[i] == kSkipped ? 0 : 1) << i;
    }
  }
}

}  // namespace
}  // namespace alula::test
