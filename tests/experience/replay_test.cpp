#include <gtest/gtest.h>

#include <cmath>
#include <map>

#include "experience/replay_model.h"

namespace alula::test {
namespace {

/// A run of rows in a window, from a start mark up to the slot for its last successor.
struct Piece {
  int first_row;
  int steps;
  int id;
};

/// Draws batches, and checks every row against the model.
class CheckedSampler {
 public:
  CheckedSampler(ReplayModel& model, const SamplerOptions& options, int size, int length)
      : batch(model.problem, size, length, model.resources.memory),
        model_(model),
        options_(options),
        sampler_(model.buffer, options, model.resources) {
    sampler_.initialize(Random(size));
  }

  void sample() {
    sampler_.sample(batch);
    pieces.clear();
    is_trained_.assign(batch.trained_rows, false);
    for (int i = 0; i < batch.size; ++i) {
      batch.has_windows() ? check_window(i) : check_step(i, options_.n_step, true);
    }
    const auto trained =
        static_cast<float>(std::count(is_trained_.begin(), is_trained_.end(), true));
    for (int row = 0; row < batch.trained_rows; ++row) {
      ASSERT_EQ(batch.weight[row], is_trained_[row] ? 1 / trained : 0) << row;
      ASSERT_TRUE(batch.next_row[row] >= 0 && batch.next_row[row] < batch.next_rows());
    }
  }

  int id_at(int row) const { return static_cast<int>(batch.actor_observation.row(row)[0]); }

  ReplayBatch batch;
  std::vector<Piece> pieces;

 private:
  void check_observation(int row, int id) const {
    ASSERT_EQ(id_at(row), id) << row;
    ASSERT_TRUE(id > 0 && model_.is_kept(id)) << id;
    ASSERT_EQ(batch.actor_observation.row(row)[1], id + 0.125);
    for (int c = 0; c < batch.critic_observation.cols; ++c) {
      ASSERT_EQ(batch.critic_observation.row(row)[c], -(id + c / 8.0));
    }
  }

  void check_step(int row, int max_steps, bool is_trained) {
    int id = id_at(row);
    check_observation(row, id);
    ASSERT_GE(model_[id].next, 0) << "no step was taken from " << id;
    for (int c = 0; c < 2; ++c) ASSERT_EQ(batch.action.row(row)[c], ReplayModel::action(id));
    double reward = 0;
    int steps = 0;
    bool is_terminal = false;
    for (; steps < max_steps && model_[id].next >= 0; ++steps, id = model_[id].next) {
      reward += std::pow(options_.gamma, steps) * ReplayModel::reward(id);
      is_terminal = model_[id].is_terminal && !options_.ignore_termination;
    }
    ASSERT_NEAR(batch.reward[row], reward, 1e-5);
    ASSERT_NEAR(batch.discount[row], is_terminal ? 0 : std::pow(options_.gamma, steps), 1e-6);
    check_observation(batch.first_next_row + batch.next_row[row], id);
    if (batch.has_windows()) {
      ASSERT_EQ(batch.next_row[row], row + steps * batch.size);
    }
    is_trained_[row] = is_trained;
  }

  void check_piece(const Piece& piece) {
    const bool is_from_start = model_[piece.id].previous < 0;
    ASSERT_TRUE(is_from_start || !options_.windows_from_start || model_.kept_starts().empty());
    ASSERT_GE(piece.steps, 1);
    int id = piece.id;
    for (int step = 0;; ++step, id = model_[id].next) {
      const int row = piece.first_row + step * batch.size;
      ASSERT_NO_FATAL_FAILURE(check_observation(row, id));
      const int previous = model_[id].previous;
      for (int c = 0; c < 2; ++c) {
        ASSERT_EQ(batch.previous_action.row(row)[c],
                  previous < 0 ? 0 : ReplayModel::action(previous));
      }
      if (step == piece.steps) {
        const bool had_to_end = model_[id].next < 0 || row >= batch.trained_rows;
        ASSERT_TRUE(had_to_end || options_.full_window_probability < 1);
        return;
      }
      check_step(row, std::min(options_.n_step, piece.steps - step),
                 is_from_start || step >= options_.burn_in);
    }
  }

  void check_window(int window) {
    int row = window;
    for (; row < batch.trained_rows; row += batch.size) {
      ASSERT_EQ(batch.starts[row], 1);
      Piece piece{row, 0, id_at(row)};
      for (; row + batch.size < batch.rows() && batch.starts[row + batch.size] == 0;
           row += batch.size) {
        ++piece.steps;
      }
      check_piece(piece);
      pieces.push_back(piece);
    }
    if (row < batch.rows()) {  // one slot is too few for a piece
      ASSERT_EQ(id_at(row), 0);
    }
  }

  const ReplayModel& model_;
  SamplerOptions options_;
  ReplaySampler sampler_;
  std::vector<bool> is_trained_;
};

template <class T>
T pick(Random& random, std::initializer_list<T> choices) {
  return choices.begin()[random.below(static_cast<int>(choices.size()))];
}

Traffic random_traffic(Random& random) {
  return {.lanes = pick(random, {1, 1, 2, 5}),
          .capacity = pick(random, {1, 2, 7, 24, 61, 1000}),
          .longest_episode = pick(random, {1, 3, 12, 200}),
          .skips = random.below(2) == 0,
          .shares_observation = random.below(2) == 0};
}

SamplerOptions random_options(Random& random) {
  return {.gamma = pick(random, {0.9, 1.0}),
          .n_step = pick(random, {1, 2, 5}),
          .ignore_termination = random.below(2) == 0,
          .recent_steps = pick(random, {0.0, 0.0, 1.0, 9.0, 1e9})};
}

/// Samples after the very first step, and then at all positions of the ring.
template <class Sample>
void sample_while_filling(ReplayModel& model, Random& random, const Sample& sample) {
  for (int round = 0; round < 25 && !testing::Test::HasFailure(); ++round) {
    model.add_steps(round < 4 ? 1 : 1 + random.below(8));
    sample();
  }
}

TEST(Replay, TransitionsMatchTheModel) {
  for (int seed = 0; seed < 150 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    ReplayModel model(random_traffic(random), Random(seed, "episodes"));
    const SamplerOptions options = random_options(random);
    CheckedSampler sampler(model, options, pick(random, {1, 7, 33}), 0);
    sample_while_filling(model, random, [&] { sampler.sample(); });
  }
}

TEST(Replay, WindowsMatchTheModel) {
  for (int seed = 0; seed < 300 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    ReplayModel model(random_traffic(random), Random(seed, "episodes"));
    const int length = pick(random, {1, 2, 5, 16});
    SamplerOptions options = random_options(random);
    options.burn_in = random.below(2) * random.below(length);
    options.windows_from_start = random.below(3) == 0;
    options.full_window_probability = pick(random, {1.0, 1.0, 0.5, 0.0});
    CheckedSampler sampler(model, options, pick(random, {1, 3}), length);
    sample_while_filling(model, random, [&] { sampler.sample(); });
  }
}

void expect_uniform(const std::map<int, int>& counts, const std::set<int>& ids) {
  double total = 0;
  for (const auto& [id, count] : counts) total += count;
  const double each = total / static_cast<double>(ids.size());
  ASSERT_EQ(counts.size(), ids.size());
  for (const int id : ids) EXPECT_NEAR(counts.at(id), each, 4.5 * std::sqrt(each)) << id;
}

TEST(Replay, EveryKeptStepIsEquallyLikely) {
  for (const int length : {0, 4}) {
    ReplayModel model({.lanes = 3, .capacity = 45, .longest_episode = 6, .skips = true}, Random(1));
    CheckedSampler sampler(model, {}, 10'000, length);
    for (const int steps : {6, 50}) {  // while the lanes are unevenly filled, and after wrapping
      model.add_steps(steps);
      sampler.sample();
      std::map<int, int> counts;
      for (int row = 0; row < sampler.batch.size; ++row) ++counts[sampler.id_at(row)];
      expect_uniform(counts, model.kept_steps());
    }
  }
}

TEST(Replay, RecentStepsAreLikelierByTheirAge) {
  constexpr int kDraws = 60'000;
  ReplayModel model({.lanes = 2, .capacity = 60, .shortest_episode = 999, .longest_episode = 999},
                    Random(1));
  CheckedSampler sampler(model, {.recent_steps = 40}, kDraws, 0);
  int taken = 0;
  for (const int steps : {7, 20, 50}) {  // fewer than the span, more, and after wrapping
    model.add_steps(steps);
    taken += steps;
    sampler.sample();
    std::map<int, int> counts;
    for (int row = 0; row < kDraws; ++row) ++counts[sampler.id_at(row)];
    const auto weight = [&](int id) {
      return std::max(0.1, 1 - 2 * (taken - model[id].order - 0.5) / 40);
    };
    double total = 0;
    for (const int id : model.kept_steps()) total += weight(id);
    for (const int id : model.kept_steps()) {
      const double expected = kDraws * weight(id) / total;
      EXPECT_NEAR(counts[id], expected, 4.5 * std::sqrt(expected)) << taken << " " << id;
    }
  }
}

TEST(Replay, AnEndlessEpisodeKeepsExactlyTheCapacity) {
  ReplayModel model({.lanes = 2, .capacity = 20, .shortest_episode = 99, .longest_episode = 99},
                    Random(1));
  model.add_steps(37);
  CheckedSampler sampler(model, {}, 1000, 0);
  sampler.sample();
  std::set<int> seen;
  for (int row = 0; row < 1000; ++row) seen.insert(sampler.id_at(row));
  EXPECT_EQ(seen.size(), 20U);
}

TEST(Replay, WindowsFromStartReachEveryWholeEpisodeAndNoOther) {
  ReplayModel model({.lanes = 2, .capacity = 30, .longest_episode = 7}, Random(2));
  CheckedSampler sampler(model, {.windows_from_start = true}, 500, 1);
  for (int round = 0; round < 40; ++round) {
    model.add_steps(1);
    sampler.sample();
    std::set<int> seen;
    for (const Piece& piece : sampler.pieces) seen.insert(piece.id);
    ASSERT_EQ(seen, model.kept_starts());
  }
}

TEST(Replay, RandomLengthsAreFullWithTheSetProbability) {
  constexpr int kWindows = 8000;
  ReplayModel model({.capacity = 5000, .shortest_episode = 9999, .longest_episode = 9999},
                    Random(3));
  model.add_steps(5000);
  CheckedSampler sampler(model, {.full_window_probability = 0.6}, kWindows, 4);
  sampler.sample();
  std::map<int, int> counts;
  for (const Piece& piece : sampler.pieces)
    counts[piece.steps] += piece.first_row < kWindows ? 1 : 0;
  for (const auto& [steps, share] : {std::pair{1, 0.1}, {2, 0.1}, {3, 0.1}, {4, 0.7}}) {
    EXPECT_NEAR(counts[steps], share * kWindows, 4.5 * std::sqrt(share * (1 - share) * kWindows));
  }
}

TEST(Replay, WindowsStartWithinAnEpisodeThatHasOutgrownTheBuffer) {
  ReplayModel model({.capacity = 5, .shortest_episode = 99, .longest_episode = 99}, Random(4));
  model.add_steps(20);
  ASSERT_TRUE(model.kept_starts().empty());
  CheckedSampler sampler(model, {.windows_from_start = true}, 200, 1);
  sampler.sample();
  std::set<int> seen;
  for (const Piece& piece : sampler.pieces) seen.insert(piece.id);
  EXPECT_EQ(seen, model.kept_steps());
}

// Only a forged checkpoint asks for this.
TEST(Replay, ABufferWithoutAnyStepIsNoHang) {
  ReplayModel model({.capacity = 5}, Random(4));
  ReplaySampler sampler(model.buffer, {}, model.resources);
  for (const int length : {0, 3}) {
    const ReplayBatch batch(model.problem, 1, length, model.resources.memory);
    fill(batch.actor_observation, 7);
    sampler.sample(batch);
    EXPECT_EQ(to_doubles(batch.actor_observation),
              std::vector(batch.actor_observation.size(), 0.0));
  }
}

}  // namespace
}  // namespace alula::test
