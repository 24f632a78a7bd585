#include "experience/replay_sampler.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace alula {

ReplayBatch::ReplayBatch(const Problem& problem, int batch_size, int window_length, Arena& memory)
    : size(batch_size),
      trained_rows(rows_of(batch_size, std::max(window_length, 1))),
      first_next_row(window_length == 0 ? batch_size : 0),
      actor_observation(memory.charge(Arena::kBatches).matrix(rows(), problem.actor_observation)),
      critic_observation(
          memory.matrix(rows(), problem.shares_observation ? 0 : problem.critic_observation)),
      previous_action(memory.matrix(rows(), has_windows() ? problem.action : 0)),
      starts(memory.array<std::uint8_t>(rows())),
      action(memory.matrix(trained_rows, problem.action)),
      reward(memory.array<float>(trained_rows)),
      discount(memory.array<float>(trained_rows)),
      next_row(memory.array<int>(trained_rows)),
      weight(memory.array<float>(trained_rows)) {}

/// sample(sampler, begin, end), for each part of a stretch of a batch with the sampler that fills
/// it.
template <class Sample>
ALULA_ON_DEVICE void ReplaySampler::for_each_source(int size, int begin, int end,
                                                    const Sample& sample) const {
  const int own = size - static_cast<int>(std::ceil(demonstration_fraction_ * size));
  sample(*this, begin, std::min(own, end));
  if (!demonstrations_) return;
  ReplaySampler shown = *this;
  shown.buffer_ = *demonstrations_;
  shown.options_.recent_steps = 0;
  sample(shown, std::max(own, begin), end);
}

/// The same for a whole batch. On a wide device each of its items has a random stream of its own.
template <class Sample>
void ReplaySampler::draw_all(int size, const Sample& sample) {
  if (!device_->is_wide()) {
    return device_->once([ self = *this, size, sample ]() __attribute__((flatten)) {
      self.for_each_source(size, 0, size, sample);
    });
  }
  device_->for_each(size, [self = *this, size, sample](int item) {
    Random stream(Random(*self.random_).bits(), {}, item);
    ReplaySampler own = self;
    own.random_ = &stream;
    own.for_each_source(size, item, item + 1, sample);
  });
  device_->once([random = random_] { random->bits(); });
}

void ReplaySampler::sample(const ReplayBatch& batch) {
  if (batch.has_windows()) return sample_windows(batch);
  draw_all(batch.size, [batch](const ReplaySampler& source, int begin, int end) {
    source.sample_transitions(batch, begin, end);
  });
  device_->fill({batch.weight.data(), batch.size, 1},
                options_.total_weight / static_cast<float>(batch.size));
}

void ReplaySampler::sample_windows(const ReplayBatch& batch) {
  for (const Matrix& matrix :
       {batch.actor_observation, batch.critic_observation, batch.previous_action, batch.action}) {
    device_->fill(matrix, 0);
  }
  device_->for_ranges(batch.rows(), [batch](int begin, int end) {
    for (int row = begin; row < end; ++row) batch.starts[row] = 1;
    for (int row = begin; row < std::min(end, batch.trained_rows); ++row) {
      batch.reward[row] = batch.discount[row] = batch.weight[row] = 0;
      batch.next_row[row] = 0;
    }
  });
  draw_all(batch.size, [batch](const ReplaySampler& source, int begin, int end) {
    for (int window = begin; window < end; ++window) source.sample_window(window, batch);
  });
  device_->sum<int>(
      batch.trained_rows,
      [weight = batch.weight](int r, int& trained) { trained += weight[r] != 0 ? 1 : 0; },
      [share = row_weight_, total = options_.total_weight](int trained) {
        *share = total / static_cast<float>(std::max(trained, 1));
      });
  device_->for_each(batch.trained_rows,
                    [weight = batch.weight, share = row_weight_](int r) { weight[r] *= *share; });
}

ALULA_ON_DEVICE void ReplaySampler::sample_transitions(const ReplayBatch& batch, int begin,
                                                       int end) const {
  // Draw first and fetch ahead, so that the cache misses of a large buffer overlap.
  constexpr int kAtOnce = 32;
  std::array<Position, kAtOnce> drawn;
  for (int first = begin; first < end; first += kAtOnce) {
    const int count = std::min(int{kAtOnce}, end - first);
    for (int i = 0; i < count; ++i) {
      drawn[i] = draw_step();
      while (is_passed_over(drawn[i])) drawn[i] = draw_step();
      __builtin_prefetch(buffer_.actor_observation(drawn[i]));
      __builtin_prefetch(buffer_.actor_observation(buffer_.after(drawn[i])));
    }
    for (int i = 0; i < count; ++i) {
      const int row = first + i;
      Position at = drawn[i];
      const int goals = buffer_.goals().count;
      const int goal = goals > 0 && buffer_.has_hindsight(at) ? random_->below(goals + 1) : goals;
      copy_observations(at, row, batch);
      copy_step(at, goal < goals ? 1 : options_.n_step, row, batch);
      copy_observations(at, batch.first_next_row + row, batch);
      if (goal < goals) copy_in_hindsight(drawn[i], goal, row, batch);
      batch.next_row[row] = row;
    }
  }
}

ALULA_ON_DEVICE bool ReplaySampler::is_passed_over(Position at) const {
  return buffer_.goals().count > 0 && buffer_.has_hindsight(at) &&
         random_->uniform() >= buffer_.hindsight_weight(at);
}

ALULA_ON_DEVICE void ReplaySampler::copy_in_hindsight(Position at, int which, int row,
                                                      const ReplayBatch& batch) const {
  const Goals& goals = buffer_.goals();
  const float* goal = buffer_.hindsight(at) + std::ptrdiff_t{which} * (goals.size + 1);
  const auto replace = [&](Matrix observation, int column) {
    if (column < 0 || observation.cols == 0) return;
    copy_row(goal, goals.size, observation.row(row) + column);
    copy_row(goal, goals.size, observation.row(batch.first_next_row + row) + column);
  };
  replace(batch.actor_observation, goals.actor_column);
  replace(batch.critic_observation, goals.critic_column);
  batch.reward[row] = goal[goals.size];
}

/// Packs pieces of episodes into one window. After an episode's end it goes on with the next
/// episode, so that early steps are seen as often as late ones.
ALULA_ON_DEVICE void ReplaySampler::sample_window(int window, const ReplayBatch& batch) const {
  const int length = batch.trained_rows / batch.size;
  Position at = draw_window_start();
  for (int time = 0;;) {
    int max_steps = length - time;
    const double full = options_.full_window_probability;
    if (full < 1 && random_->uniform() >= full) {
      max_steps = std::min(max_steps, 1 + random_->below(length));
    }
    time += copy_piece(at, max_steps, time * batch.size + window, batch) + 1;
    if (time >= length) return;
    const bool has_next_episode = !buffer_.has_step(at) && !buffer_.is_newest(at);
    at = has_next_episode ? buffer_.after(at) : draw_window_start();
  }
}

/// Copies up to `max_steps` steps and the slot after them, where it leaves `at`. Returns the steps.
ALULA_ON_DEVICE int ReplaySampler::copy_piece(Position& at, int max_steps, int first_row,
                                              const ReplayBatch& batch) const {
  const int burn_in = buffer_.is_episode_start(at) ? 0 : options_.burn_in;
  for (int step = 0;; ++step, at = buffer_.after(at)) {
    const int row = first_row + step * batch.size;
    copy_observations(at, row, batch);
    batch.starts[row] = step == 0 ? 1 : 0;
    if (!buffer_.is_episode_start(at)) {
      copy_row(buffer_.previous_action(at), batch.action.cols, batch.previous_action.row(row));
    }
    if (step == max_steps || !buffer_.has_step(at)) return step;

    Position ahead = at;
    const int span = copy_step(ahead, std::min(options_.n_step, max_steps - step), row, batch);
    batch.next_row[row] = row + span * batch.size;
    batch.weight[row] = step >= burn_in ? 1 : 0;
  }
}

// The weight max(f, 1 − age / span) is a floor f under all slots, and on it a wedge whose area up
// to an age a is (1 − f) a − a² / (2 span).
ALULA_ON_DEVICE ReplaySampler::Position ReplaySampler::draw_slot(int lane) const {
  constexpr double kFloor = 0.1;
  constexpr double kPeak = 1 - kFloor;
  const int slots = buffer_.used_slots();
  if (options_.recent_steps > 0) {
    const double span = options_.recent_steps / buffer_.lanes();
    const double reach = std::min<double>(kPeak * span, slots - 1);
    const double wedge = reach * (kPeak - reach / (2 * span));
    const double area = random_->uniform() * (wedge + kFloor * slots);
    if (area < wedge && buffer_.newest(lane).slot >= 0) {
      const double root = std::sqrt(std::max(0.0, kPeak * kPeak - 2 * area / span));
      const auto age = static_cast<int>(2 * area / (kPeak + root));
      return buffer_.before(buffer_.newest(lane), 1 + age);
    }
  }
  return {lane, random_->below(slots)};
}

ALULA_ON_DEVICE ReplaySampler::Position ReplaySampler::draw_step() const {
  // About half of all slots or more hold a step, so only a forged checkpoint exhausts this.
  constexpr int kMostDraws = 10'000;
  for (int draw = 1;; ++draw) {
    const int lane = buffer_.lanes() == 1 ? 0 : random_->below(buffer_.lanes());
    const Position at = draw_slot(lane);
    if (buffer_.has_step(at) || draw == kMostDraws) return at;
  }
}

ALULA_ON_DEVICE ReplaySampler::Position ReplaySampler::draw_window_start() const {
  if (!options_.windows_from_start) return draw_step();
  for (int draw = 0; draw < 32 * buffer_.lanes(); ++draw) {  // enough to try every lane
    Position at = draw_step();
    if (buffer_.rewind_to_episode_start(at)) return at;
    // The newest episode stands in for the one that is partly overwritten.
    at = buffer_.newest(at.lane);
    if (buffer_.rewind_to_episode_start(at)) return at;
  }
  return draw_step();  // every start has been overwritten
}

ALULA_ON_DEVICE inline void ReplaySampler::copy_observations(Position at, int row,
                                                             const ReplayBatch& batch) const {
  copy_row(buffer_.actor_observation(at), batch.actor_observation.cols,
           batch.actor_observation.row(row));
  copy_row(buffer_.critic_observation(at), batch.critic_observation.cols,
           batch.critic_observation.row(row));
}

/// Sums up to `max_steps` rewards within the episode, moves `at` past them and returns their count.
ALULA_ON_DEVICE inline int ReplaySampler::copy_step(Position& at, int max_steps, int row,
                                                    const ReplayBatch& batch) const {
  copy_row(buffer_.action(at), batch.action.cols, batch.action.row(row));
  const auto gamma = static_cast<float>(options_.gamma);
  float reward = 0;
  float discount = 1;
  int steps = 0;
  do {
    reward += discount * buffer_.reward(at);
    discount *= buffer_.is_terminal(at) && !options_.ignore_termination ? 0 : gamma;
    at = buffer_.after(at);
  } while (++steps < max_steps && buffer_.has_step(at));
  batch.reward[row] = reward;
  batch.discount[row] = discount;
  return steps;
}

}  // namespace alula
