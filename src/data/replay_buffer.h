#pragma once

#include <cstdint>

#include "core/buffer.h"
#include "data/transition.h"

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
  ReplayBuffer(const Problem& problem, std::int64_t capacity);

  void add(const Transition& transition);

  int lanes() const { return problem_.envs; }
  int used_slots() const { return used_slots_; }

  Position after(Position at) const { return {at.lane, at.slot + 1 == slots_ ? 0 : at.slot + 1}; }
  bool has_step(Position at) const { return kind_[index(at)] != kNoStep; }
  bool is_terminal(Position at) const { return kind_[index(at)] == kTerminalStep; }
  bool is_episode_start(Position at) const { return age_[index(at)] == 0; }
  bool is_newest(Position at) const { return at.slot == newest_[at.lane]; }
  Position newest(int lane) const { return {lane, newest_[lane]}; }

  /// Moves to the start of the episode, unless that has been overwritten.
  bool rewind_to_episode_start(Position& at) const;

  const float* actor_observation(Position at) const { return record(at); }
  const float* critic_observation(Position at) const { return record(at) + critic_offset_; }
  const float* action(Position at) const { return record(at) + action_offset_; }
  float reward(Position at) const { return record(at)[record_size_ - 1]; }

  /// Not at an episode's start. Even the oldest slot has it: the newest has not yet got an action
  /// to overwrite it with.
  const float* previous_action(Position at) const {
    return action({at.lane, (at.slot == 0 ? slots_ : at.slot) - 1});
  }

  void list_state(StateList& state);

 private:
  enum Kind : std::uint8_t { kNoStep, kStep, kTerminalStep };

  std::size_t index(Position at) const {
    return static_cast<std::size_t>(at.slot) * lanes() + at.lane;
  }
  const float* record(Position at) const { return &records_[index(at) * record_size_]; }
  void push(int lane, const float* actor_observation, const float* critic_observation, int age);

  Problem problem_;
  int slots_;  // per lane
  int critic_offset_;
  int action_offset_;
  int record_size_;
  Buffer<float> records_;  // observations, action and reward together: one cache miss per draw
  Buffer<std::uint8_t> kind_;
  Buffer<std::int32_t> age_;     // steps since the episode's start
  Buffer<std::int32_t> newest_;  // per lane; -1 before its first step
  int used_slots_ = 0;           // of the fullest lane
};

}  // namespace alula
