#include "data/replay_buffer.h"

#include <algorithm>
#include <limits>

namespace alula {
namespace {

constexpr int kOldest = std::numeric_limits<std::int32_t>::max() - 1;

}  // namespace

ReplayBuffer::ReplayBuffer(const Problem& problem, std::int64_t capacity)
    : problem_(problem),
      slots_(static_cast<int>((capacity + problem.envs - 1) / problem.envs) + 1),
      critic_offset_(problem.shares_observation ? 0 : problem.actor_observation),
      action_offset_(critic_offset_ + problem.critic_observation),
      record_size_(action_offset_ + problem.action + 1),
      records_(index({0, slots_}) * record_size_),
      kind_(index({0, slots_})),
      age_(index({0, slots_})),
      newest_(problem.envs) {
  newest_.fill(-1);
}

void ReplayBuffer::add(const Transition& transition) {
  const Situation& before = transition.before;
  for (int lane = 0; lane < lanes(); ++lane) {
    const Outcome outcome = transition.outcome[lane];
    if (outcome == Outcome::kSkipped) continue;
    if (before.actor.starts[lane] != 0 || newest_[lane] < 0) {
      push(lane, before.actor.observation.row(lane), before.critic.observation.row(lane), 0);
    }
    const std::size_t at = index(newest(lane));
    float* step = &records_[at * record_size_ + action_offset_];
    copy_row(transition.action.row(lane), problem_.action, step);
    step[problem_.action] = transition.reward[lane];
    kind_[at] = outcome == Outcome::kTerminated ? kTerminalStep : kStep;
    push(lane, transition.next_actor_observation.row(lane),
         transition.next_critic_observation.row(lane), std::min(age_[at] + 1, kOldest));
  }
}

void ReplayBuffer::push(int lane, const float* actor_observation, const float* critic_observation,
                        int age) {
  const Position next = after(newest(lane));
  newest_[lane] = next.slot;
  used_slots_ = std::max(used_slots_, next.slot + 1);
  const std::size_t at = index(next);
  float* observations = &records_[at * record_size_];
  copy_row(actor_observation, critic_offset_, observations);
  copy_row(critic_observation, problem_.critic_observation, observations + critic_offset_);
  kind_[at] = kNoStep;
  age_[at] = age;
}

bool ReplayBuffer::rewind_to_episode_start(Position& at) const {
  if (newest_[at.lane] < 0) return false;
  const int age = age_[index(at)];
  const int past_newest = at.slot - newest_[at.lane];
  const int older_slots = (past_newest > 0 ? past_newest : past_newest + slots_) - 1;
  if (age > older_slots) return false;
  at.slot -= age;
  if (at.slot < 0) at.slot += slots_;
  return true;
}

void ReplayBuffer::list_state(StateList& state) {
  const auto only_used_rows = [&](std::size_t cols) {
    set_shape(state, index({0, slots_}), cols);
    state.arrays().back().rows = index({0, used_slots_});
    state.arrays().back().is_growing = true;
  };
  state.add("records", records_);
  only_used_rows(record_size_);
  state.add("kind", kind_);
  only_used_rows(1);
  state.require_range(kNoStep, kTerminalStep);
  state.add("age", age_);
  only_used_rows(1);
  state.require_range(0, kOldest);
  state.add("newest", newest_);
  state.require_range(-1, slots_ - 1);
  state.add("used_slots", used_slots_);
  state.require_range(0, slots_);
}

}  // namespace alula
