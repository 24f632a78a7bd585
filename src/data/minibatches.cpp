#include "data/minibatches.h"

#include <algorithm>
#include <string>

#include "alula/errors.h"

namespace alula {
namespace {

/// One of `parts` nearly equal pieces.
std::span<const int> piece(std::span<const int> all, std::size_t index, std::size_t parts) {
  const std::size_t begin = all.size() * index / parts;
  return all.subspan(begin, all.size() * (index + 1) / parts - begin);
}

}  // namespace

Minibatches::Inputs::Inputs(const Minibatches& minibatches, const RecordedInputs& recorded)
    : agents(recorded.input.rows() / static_cast<int>(minibatches.rollout_.outcome.size())),
      input(minibatches.max_chunks() * minibatches.chunk_length() * agents, recorded.input.cols()),
      starts(input.rows()),
      memory(minibatches.max_chunks() * agents, recorded.memory.cols()) {}

Minibatches::Minibatches(const Rollout& rollout, int chunk_length, int batch_size,
                         int imitation_envs)
    : rollout_(rollout),
      chunk_length_(chunk_length),
      rl_chunks_(ceil_div(rollout.steps, chunk_length) * (rollout.envs - imitation_envs)),
      order_(static_cast<std::size_t>(ceil_div(rollout.steps, chunk_length)) * rollout.envs),
      count_(ceil_div(static_cast<int>(order_.size()), std::max(1, batch_size / chunk_length))) {
  const int imitation_chunks = static_cast<int>(order_.size()) - rl_chunks_;
  if (rl_chunks_ > 0 && imitation_chunks > 0 && std::min(rl_chunks_, imitation_chunks) < count_) {
    throw ConfigError(std::string("imitation_fraction leaves some minibatches without ") +
                      (rl_chunks_ < count_ ? "a PPO row" : "an imitation row") +
                      "; move it towards 0.5 or raise batch_size");
  }
  int* rl = order_.begin();
  int* imitation = rl + rl_chunks_;
  for (int step = 0; step < rollout.steps; step += chunk_length) {
    for (int env = 0; env < rollout.envs; ++env) {
      *(env < rollout.envs - imitation_envs ? rl : imitation)++ = step * rollout.envs + env;
    }
  }
  chunks_ = Buffer<int>(ceil_div(rl_chunks_, count_) + ceil_div(imitation_chunks, count_));
  samples_ = Buffer<Sample>(chunks_.size() * chunk_length);
}

void Minibatches::shuffle(Random& random) {
  const std::span<int> all = order_;
  for (const std::span<int> kind : {all.first(rl_chunks_), all.subspan(rl_chunks_)}) {
    for (auto n = static_cast<int>(kind.size()); n > 1; --n) {
      std::swap(kind[n - 1], kind[random.below(n)]);
    }
  }
}

void Minibatches::select(int minibatch) {
  const std::span<const int> all = order_;
  const std::span<const int> rl = piece(all.first(rl_chunks_), minibatch, count_);
  const std::span<const int> imitation = piece(all.subspan(rl_chunks_), minibatch, count_);
  std::copy(imitation.begin(), imitation.end(), std::copy(rl.begin(), rl.end(), chunks_.begin()));
  chunk_count_ = static_cast<int>(rl.size() + imitation.size());

  sample_count_ = 0;
  add_samples(0, static_cast<int>(rl.size()));
  rl_count_ = sample_count_;
  add_samples(static_cast<int>(rl.size()), chunk_count_);
}

void Minibatches::add_samples(int first_chunk, int end_chunk) {
  const auto end = static_cast<int>(rollout_.outcome.size());
  Sample* next = samples_.data() + sample_count_;
  for (int step = 0; step < chunk_length_; ++step) {
    for (int chunk = first_chunk; chunk < end_chunk; ++chunk) {
      const int index = chunks_[chunk] + step * rollout_.envs;
      if (index >= end || rollout_.outcome[index] == Outcome::kSkipped) continue;
      *next++ = {step * chunk_count_ + chunk, index};
    }
  }
  sample_count_ = static_cast<int>(next - samples_.data());
}

void Minibatches::gather(const RecordedInputs& recorded, Inputs& inputs) const {
  const int agents = inputs.agents;
  const bool is_recurrent = inputs.memory.cols() > 0;
  if (sample_count_ < rows()) {
    fill(inputs.input.view(), 0);
    inputs.starts.fill(1);
  }
  for (const auto [row, index] : samples()) {
    copy_row(recorded.input.row(index * agents), agents * inputs.input.cols(),
             inputs.input.row(row * agents));
    if (!is_recurrent) continue;
    std::fill_n(inputs.starts.data() + std::ptrdiff_t{row} * agents, agents,
                recorded.starts[static_cast<std::size_t>(index) * agents]);
  }
  if (!is_recurrent) return;
  for (int chunk = 0; chunk < chunk_count_; ++chunk) {
    const int step = chunks_[chunk] / rollout_.envs;
    const int stored = step / chunk_length_ * rollout_.envs + chunks_[chunk] % rollout_.envs;
    copy(recorded.memory.view().row_range(stored * agents, agents),
         inputs.memory.view().row_range(chunk * agents, agents));
  }
}

void Minibatches::list_state(StateList& state) {
  state.add("order", order_);
  state.require_range(0, static_cast<double>(rollout_.outcome.size() - 1));
}

}  // namespace alula
