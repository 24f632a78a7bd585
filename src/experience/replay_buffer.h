#pragma once

#include <cstdint>

#include "alula/state.h"
#include "experience/transition.h"
#include "ops/device.h"

namespace alula {

/// A ring of slots for each environment. A slot holds an observation and the step taken from it,
/// whose successor is in the next slot. An episode's last observation has a slot with no step, and
/// so has the newest one, which is why nothing that follows steps can run over the write position.
class ReplayBuffer {
 public:
  struct Position {
    int lane;
    int slot;
  };

  /// Room for that many transitions, less one for each episode that has ended.
  ReplayBuffer(const Problem& problem, std::int64_t capacity, Resources& resources);

  void initialize();
  void add(const Transition& transition);

  /// Gives consecutive steps their hindsight, and a weight in (0, 1] for being drawn. The first of
  /// them is `steps_ago` before the newest slot, and those that are overwritten by now are passed
  /// over.
  void add_hindsight(int lane, int steps_ago, ConstMatrix hindsight, float weight);

  /// Takes the episodes of a buffer with other lanes or another capacity, as far as they fit.
  void take_episodes(const ReplayBuffer& other);

  void list_state(StateList& state);

  // The rest is for kernels, which capture a copy of this object.

  constexpr int lanes() const { return problem_.envs; }
  constexpr int used_slots() const { return used_->slots; }

  constexpr Position after(Position at) const {
    return {at.lane, at.slot + 1 == slots_ ? 0 : at.slot + 1};
  }
  constexpr Position before(Position at, int count) const {
    return {at.lane, at.slot - count + (at.slot < count ? slots_ : 0)};
  }
  constexpr bool has_step(Position at) const { return kind_[index(at)] != kNoStep; }
  constexpr bool is_terminal(Position at) const { return kind_[index(at)] == kTerminalStep; }
  constexpr bool is_episode_start(Position at) const { return age_[index(at)] == 0; }
  constexpr bool is_newest(Position at) const { return at.slot == newest_[at.lane]; }
  constexpr Position newest(int lane) const { return {lane, newest_[lane]}; }

  /// Moves to the start of the episode, unless that has been overwritten.
  ALULA_ON_DEVICE bool rewind_to_episode_start(Position& at) const;

  constexpr const float* actor_observation(Position at) const { return record(at); }
  constexpr const float* critic_observation(Position at) const {
    return record(at) + critic_offset_;
  }
  constexpr const float* action(Position at) const { return record(at) + action_offset_; }
  constexpr float reward(Position at) const { return record(at)[reward_offset()]; }

  constexpr const Goals& goals() const { return problem_.goals; }
  constexpr float hindsight_weight(Position at) const { return record(at)[reward_offset() + 1]; }
  constexpr bool has_hindsight(Position at) const { return hindsight_weight(at) != 0; }
  constexpr const float* hindsight(Position at) const { return record(at) + reward_offset() + 2; }

  /// Not at an episode's start. Even the oldest slot has it: the newest has not yet got an action
  /// to overwrite it with.
  constexpr const float* previous_action(Position at) const { return action(before(at, 1)); }

 private:
  enum Kind : std::uint8_t { kNoStep, kStep, kTerminalStep };

  /// Of the fullest lane.
  struct Used {
    int slots;
    constexpr void operator+=(const Used& other) { slots = std::max(slots, other.slots); }
  };

  constexpr std::size_t index(Position at) const {
    return static_cast<std::size_t>(at.slot) * lanes() + at.lane;
  }
  constexpr float* record(Position at) const { return records_.data + index(at) * records_.cols; }
  constexpr int reward_offset() const { return action_offset_ + problem_.action; }
  constexpr void show(Position at, const float* to_actor, const float* to_critic) const {
    copy_row(to_actor, critic_offset_, record(at));
    copy_row(to_critic, problem_.critic_observation, record(at) + critic_offset_);
  }
  ALULA_ON_DEVICE Position append_episode(int lane, const ReplayBuffer& other, Position at) const;
  ALULA_ON_DEVICE void add_lane(const Transition& transition, int lane, Used& used) const;
  ALULA_ON_DEVICE void push(int lane, const float* actor_observation,
                            const float* critic_observation, int age, Used& used) const;

  Device* device_;
  Problem problem_;
  int slots_;  // per lane
  int critic_offset_;
  int action_offset_;
  Matrix records_;  // observations, action, reward and hindsight together: one cache miss per draw
  std::span<std::uint8_t> kind_;
  std::span<std::int32_t> age_;     // steps since the episode's start
  std::span<std::int32_t> newest_;  // per lane; -1 before its first step
  Used* used_;
};

}  // namespace alula
