#include "experience/minibatches.h"

#include <algorithm>

#include "core/matrix_state.h"

namespace alula {
namespace {

/// One of `parts` nearly equal pieces.
std::span<const int> piece(std::span<const int> all, std::uint64_t index, std::uint64_t parts) {
  const std::size_t begin = all.size() * index / parts;
  return all.subspan(begin, all.size() * (index + 1) / parts - begin);
}

/// Where a keyed permutation of [0, count) puts `index`: Feistel's rounds over the next even power
/// of two, repeated until the result lies inside.
constexpr int permuted(int index, int count, std::uint64_t key) {
  constexpr int kRounds = 6;
  int half_bits = 2;
  while (std::int64_t{1} << 2 * half_bits < count) ++half_bits;
  const int mask = (1 << half_bits) - 1;
  do {
    int left = index >> half_bits;
    int right = index & mask;
    for (int round = 0; round < kRounds; ++round) {
      const auto mixed = static_cast<int>(Random(key + round, {}, right).bits() & mask);
      left = std::exchange(right, left ^ mixed);
    }
    index = left << half_bits | right;
  } while (index >= count);
  return index;
}

}  // namespace

RecordedInputs::RecordedInputs(int rows, int sequences, int input_size, int memory_size,
                               Arena& arena)
    : input(arena.matrix(rows, input_size)),
      starts(arena.array<std::uint8_t>(rows)),
      memory(arena.matrix(sequences, memory_size)) {}

void RecordedInputs::list_state(StateList& state) {
  add_matrix(state, "input", input);
  state.add("starts", starts);
  add_matrix(state, "memory", memory);
}

Minibatches::Minibatches(const Rollout& rollout, int chunk_length, int batch_size,
                         int imitation_envs, Resources& resources)
    : device_(resources.device),
      rollout_(rollout),
      chunk_length_(chunk_length),
      rl_envs_(rollout.envs - imitation_envs) {
  const int chunks_per_env = ceil_div(rollout.steps, chunk_length);
  const int chunks = rows_of(chunks_per_env, rollout.envs);
  rl_chunks_ = rows_of(chunks_per_env, rl_envs_);
  imitation_chunks_ = chunks - rl_chunks_;
  count_ = ceil_div(chunks, std::max(1, batch_size / chunk_length));
  max_chunks_ = ceil_div(rl_chunks_, count_) + ceil_div(imitation_chunks_, count_);
  random_ = resources.memory.charge(Arena::kRollout).one<Random>();
  order_ = resources.memory.array<int>(chunks);
  samples_ = resources.memory.charge(Arena::kBatches).array<Sample>(max_rows());
}

Minibatches::Sample::Kind Minibatches::scarce_kind() const {
  if (rl_chunks_ == 0 || imitation_chunks_ == 0) return Sample::kNone;
  if (rl_chunks_ < count_) return Sample::kRl;
  return imitation_chunks_ < count_ ? Sample::kImitation : Sample::kNone;
}

void Minibatches::initialize(Random random) {
  device_.write(random_, random);
  device_.once([order = order_, rl_chunks = rl_chunks_, rl_envs = rl_envs_, envs = rollout_.envs,
                steps = rollout_.steps, length = chunk_length_] {
    int* rl = order.data();
    int* imitation = rl + rl_chunks;
    for (int step = 0; step < steps; step += length) {
      for (int env = 0; env < envs; ++env) *(env < rl_envs ? rl : imitation)++ = step * envs + env;
    }
  });
}

/// Each place finds its chunk on its own.
void Minibatches::shuffle_wide() {
  device_.for_each(std::ssize(order_), [order = order_, random = random_, rl_chunks = rl_chunks_,
                                        rl_envs = rl_envs_, envs = rollout_.envs,
                                        length = chunk_length_](int place) {
    const bool is_rl = place < rl_chunks;
    const int count = is_rl ? rl_chunks : static_cast<int>(order.size()) - rl_chunks;
    const int chunk = permuted(is_rl ? place : place - rl_chunks, count, Random(*random).bits());
    const int width = is_rl ? rl_envs : envs - rl_envs;
    order[place] = chunk / width * length * envs + (is_rl ? 0 : rl_envs) + chunk % width;
  });
  device_.once([random = random_] { random->bits(); });
}

void Minibatches::shuffle() {
  if (device_.is_wide()) return shuffle_wide();
  for (const std::span<int> kind : {order_.first(rl_chunks_), order_.subspan(rl_chunks_)}) {
    device_.once([kind, random = random_] {
      for (auto n = static_cast<int>(kind.size()); n > 1; --n) {
        std::swap(kind[n - 1], kind[random->below(n)]);
      }
    });
  }
}

void Minibatches::select(int minibatch) {
  const std::span<const int> rl = piece(order_.first(rl_chunks_), minibatch, count_);
  const std::span<const int> imitation = piece(order_.subspan(rl_chunks_), minibatch, count_);
  const auto rl_count = static_cast<int>(rl.size());
  const int chunks = chunk_count_ = rl_count + static_cast<int>(imitation.size());
  device_.for_each(chunks, chunk_length_,
                   [=, samples = samples_, outcome = rollout_.outcome, envs = rollout_.envs](
                       int chunk, int step) {
                     const bool is_rl = chunk < rl_count;
                     const int index =
                         (is_rl ? rl[chunk] : imitation[chunk - rl_count]) + step * envs;
                     Sample::Kind kind = is_rl ? Sample::kRl : Sample::kImitation;
                     if (index >= std::ssize(outcome) || outcome[index] == Outcome::kSkipped) {
                       kind = Sample::kNone;
                     }
                     samples[step * chunks + chunk] = {kind, index};
                   });
}

void Minibatches::gather(const RecordedInputs& recorded, int agents,
                         const RecordedInputs& gathered) const {
  const Sample* samples = samples_.data();
  const int width = agents * recorded.input.cols;
  device_.for_each_part(
      rows(), width, [=, from = recorded.input, to = gathered.input](int row, int col, int count) {
        float* part = to.row(row * agents) + col;
        if (samples[row].kind == Sample::kNone) return void(std::fill_n(part, count, 0));
        copy_row(from.row(samples[row].index * agents) + col, count, part);
      });
  if (recorded.memory.cols == 0) return;

  device_.for_each(rows(), agents, [=](int row, int agent) {
    const auto [kind, index] = samples[row];
    gathered.starts[row * agents + agent] =
        kind == Sample::kNone ? 1 : recorded.starts[index * agents + agent];
  });
  device_.for_each_part(
      chunk_count_, agents * recorded.memory.cols,
      [=, envs = rollout_.envs, length = chunk_length_](int chunk, int col, int count) {
        const int index = samples[chunk].index;
        const int stored = index / envs / length * envs + index % envs;
        copy_row(recorded.memory.row(stored * agents) + col, count,
                 gathered.memory.row(chunk * agents) + col);
      });
}

void Minibatches::list_state(StateList& state) {
  add_counter(state, "minibatches.order", order_, rollout_.size - 1);
  state.add("shuffling", *random_);
}

}  // namespace alula
