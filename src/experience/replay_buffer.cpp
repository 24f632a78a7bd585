#include "experience/replay_buffer.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/matrix_state.h"

namespace alula {
namespace {

constexpr int kOldest = std::numeric_limits<std::int32_t>::max() - 1;

}  // namespace

ReplayBuffer::ReplayBuffer(const Problem& problem, std::int64_t capacity, Resources& resources)
    : device_(&resources.device),
      problem_(problem),
      critic_offset_(problem.shares_observation ? 0 : problem.actor_observation),
      action_offset_(critic_offset_ + problem.critic_observation) {
  Arena& memory = resources.memory.charge(Arena::kReplay);
  const double slots = std::ceil(static_cast<double>(capacity) / lanes()) + 1;
  slots_ = rows_of(slots, 1);
  records_ =
      memory.matrix(slots * lanes(),
                    reward_offset() + 1 + (goals().count > 0 ? 1 + goals().hindsight_size() : 0));
  kind_ = memory.array<std::uint8_t>(records_.rows);
  age_ = memory.array<std::int32_t>(records_.rows);
  newest_ = memory.array<std::int32_t>(lanes());
  used_ = memory.one<Used>();
}

void ReplayBuffer::initialize() {
  device_->for_each(lanes(), [newest = newest_](int lane) { newest[lane] = -1; });
}

void ReplayBuffer::add(const Transition& transition) {
  device_->accumulate(lanes(), used_, [buffer = *this, transition](int lane, Used& used) {
    buffer.add_lane(transition, lane, used);
  });
}

ALULA_ON_DEVICE void ReplayBuffer::add_lane(const Transition& transition, int lane,
                                            Used& used) const {
  const Observations& before = transition.before;
  const Outcome outcome = transition.outcome[lane];
  if (outcome == Outcome::kSkipped) return;
  if (before.actor.starts[lane] != 0 || newest_[lane] < 0) {
    push(lane, before.actor.observation.row(lane), before.critic.observation.row(lane), 0, used);
  } else {  // a robot may have looked again since its last step ended
    show(newest(lane), before.actor.observation.row(lane), before.critic.observation.row(lane));
  }
  const std::size_t at = index(newest(lane));
  float* step = record(newest(lane)) + action_offset_;
  copy_row(transition.action.row(lane), problem_.action, step);
  step[problem_.action] = transition.reward[lane];
  kind_[at] = outcome == Outcome::kTerminated ? kTerminalStep : kStep;
  push(lane, transition.next_actor_observation.row(lane),
       transition.next_critic_observation.row(lane), std::min<int>(age_[at] + 1, int{kOldest}),
       used);
}

ALULA_ON_DEVICE void ReplayBuffer::push(int lane, const float* actor_observation,
                                        const float* critic_observation, int age,
                                        Used& used) const {
  const Position next = after(newest(lane));
  newest_[lane] = next.slot;
  used += {next.slot + 1};
  show(next, actor_observation, critic_observation);
  if (goals().count > 0) record(next)[reward_offset() + 1] = 0;
  kind_[index(next)] = kNoStep;
  age_[index(next)] = age;
}

void ReplayBuffer::add_hindsight(int lane, int steps_ago, ConstMatrix hindsight, float weight) {
  device_->for_each(hindsight.rows, [=, buffer = *this](int r) {
    if (steps_ago - r >= buffer.slots_) return;
    float* place = buffer.record(buffer.before(buffer.newest(lane), steps_ago - r)) +
                   buffer.reward_offset() + 1;
    *place = weight;
    copy_row(hindsight.row(r), hindsight.cols, place + 1);
  });
}

// From the oldest on, the episodes of all lanes are dealt out in the order in which they began.
void ReplayBuffer::take_episodes(const ReplayBuffer& other) {
  device_->once([buffer = *this, other] {
    int turn = 0;
    for (int age = other.slots_ - 1; age > 0; --age) {
      for (int lane = 0; lane < other.lanes(); ++lane) {
        if (other.newest_[lane] < 0) continue;
        Position at = other.before(other.newest(lane), age);
        if (!other.has_step(at) || other.has_step(other.before(at, 1))) continue;
        for (; other.has_step(at); turn = (turn + 1) % buffer.lanes()) {
          at = buffer.append_episode(turn, other, at);
        }
      }
    }
  });
}

/// As much of it as a lane holds. Returns where it stopped.
ALULA_ON_DEVICE ReplayBuffer::Position ReplayBuffer::append_episode(int lane,
                                                                    const ReplayBuffer& other,
                                                                    Position at) const {
  const bool is_whole = other.is_episode_start(at);
  for (int used = 1;; ++used, at = other.after(at)) {
    push(lane, other.actor_observation(at), other.critic_observation(at),
         is_whole ? other.age_[other.index(at)] : kOldest, *used_);
    if (!other.has_step(at) || used == slots_) return at;
    copy_row(other.action(at), records_.cols - action_offset_,
             record(newest(lane)) + action_offset_);
    kind_[index(newest(lane))] = other.kind_[other.index(at)];
  }
}

ALULA_ON_DEVICE bool ReplayBuffer::rewind_to_episode_start(Position& at) const {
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
  const auto add_used_rows = [&](const char* name, auto matrix) {
    add_first_rows(state, name, matrix, index({0, device_->read(used_).slots}));
  };
  add_used_rows("records", records_);
  add_used_rows("kind", MatrixView(kind_.data(), records_.rows, 1));
  state.require_range(kNoStep, kTerminalStep);
  add_used_rows("age", MatrixView(age_.data(), records_.rows, 1));
  state.require_range(0, kOldest);
  state.add("newest", newest_);
  state.require_range(-1, slots_ - 1);
  add_counter(state, "used_slots", used_->slots, slots_);
}

}  // namespace alula
