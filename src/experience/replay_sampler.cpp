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

/// sample(sampler, begin, end), for each part of a batch with the sampler that fills it.
template <class Sample>
void ReplaySampler::for_each_source(int size, const Sample& sample) const {
  const int own = size - static_cast<int>(std::ceil(demonstration_fraction_ * size));
  sample(*this, 0, own);
  if (!demonstrations_) return;
  ReplaySampler shown = *this;
  shown.buffer_ = *demonstrations_;
  shown.options_.recent_steps = 0;
  sample(shown, own, size);
}

void ReplaySampler::sample(const ReplayBatch& batch) {
  if (batch.has_windows())
    return device_->once([self = *this, batch] { self.sample_windows(batch); });
  device_->once([ self = *this, batch ]() __attribute__((flatten)) {
    self.for_each_source(batch.size, [&](const ReplaySampler& source, int begin, int end) {
      source.sample_transitions(batch, begin, end);
    });
    std::fill(batch.weight.begin(), batch.weight.end(),
              self.options_.total_weight / static_cast<float>(batch.size));
  });
}

void ReplaySampler::sample_windows(const ReplayBatch& batch) const {
  for (const Matrix& matrix :
       {batch.actor_observation, batch.critic_observation, batch.previous_action, batch.action}) {
    fill(matrix, 0);
  }
  for (const std::span<float> values : {batch.reward, batch.discount, batch.weight}) {
    std::fill(values.begin(), values.end(), 0.0F);
  }
  std::fill(batch.next_row.begin(), batch.next_row.end(), 0);
  std::fill(batch.starts.begin(), batch.starts.end(), 1);
  for_each_source(batch.size, [&](const ReplaySampler& source, int begin, int end) {
    for (int window = begin; window < end; ++window) source.sample_window(window, batch);
  });

  const auto trained = std::count(batch.weight.begin(), batch.weight.end(), 1.0F);
  const float share =
      options_.total_weight / static_cast<float>(std::max<std::ptrdiff_t>(trained, 1));
  for (float& weight : batch.weight) weight *= share;
}

void ReplaySampler::sample_transitions(const ReplayBatch& batch, int begin, int end) const {
  // Draw first and fetch ahead, so that the cache misses of a large buffer overlap.
  constexpr int kAtOnce = 32;
  std::array<Position, kAtOnce> drawn;
  for (int first = begin; first < end; first += kAtOnce) {
    const int count = std::min(kAtOnce, end - first);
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

bool ReplaySampler::is_passed_over(Position at) const {
  return buffer_.goals().count > 0 && buffer_.has_hindsight(at) &&
         random_->uniform() >= buffer_.hindsight_weight(at);
}

void ReplaySampler::copy_in_hindsight(Position at, int which, int row,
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
void ReplaySampler::sample_window(int window, const ReplayBatch& batch) const {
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
int ReplaySampler::copy_piece(Position& at, int max_steps, int first_row,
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
ReplaySampler::Position ReplaySampler::draw_slot(int lane) const {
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

ReplaySampler::Position ReplaySampler::draw_step() const {
  // About half of all slots or more hold a step, so only a forged checkpoint exhausts this.
  constexpr int kMostDraws = 10'000;
  for (int draw = 1;; ++draw) {
    const int lane = buffer_.lanes() == 1 ? 0 : random_->below(buffer_.lanes());
    const Position at = draw_slot(lane);
    if (buffer_.has_step(at) || draw == kMostDraws) return at;
  }
}

ReplaySampler::Position ReplaySampler::draw_window_start() const {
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

inline void ReplaySampler::copy_observations(Position at, int row, const ReplayBatch& batch) const {
  copy_row(buffer_.actor_observation(at), batch.actor_observation.cols,
           batch.actor_observation.row(row));
  copy_row(buffer_.critic_observation(at), batch.critic_observation.cols,
           batch.critic_observation.row(row));
}

/// Sums up to `max_steps` rewards within the episode, moves `at` past them and returns their count.
inline int ReplaySampler::copy_step(Position& at, int max_steps, int row,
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
