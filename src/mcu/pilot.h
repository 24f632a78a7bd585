#pragma once

#include <optional>

#include "algorithms/acting.h"
#include "alula/learner.h"
#include "mcu/simulator.h"

namespace alula::mcu {

/// Feeds a Learner from a control loop that cannot wait for it. It is what <alula/learner.h> is to
/// its user, whose comments hold here too.
class Pilot {
 public:
  /// Only takes memory, as a Learner's constructor does.
  Pilot(const Recipe& recipe, Arena& objects, Arena& memory);
  Pilot(const Pilot&) = delete;
  Pilot& operator=(const Pilot&) = delete;
  ~Pilot() = default;

  void start();
  alula_status act(const float* observations, float* actions);
  alula_status record(const float* rewards, const float* observations, const alula_ending* endings);
  alula_status update(SlicedDevice::Pause between_slices);

  const Recipe& recipe() const { return recipe_; }
  const Learner& learner() const { return *learner_; }

 private:
  enum class Turn { kNone, kExplored, kServed };

  /// Then the actor serves the control loop, and nothing is learnt from those steps.
  bool is_busy() const;
  Observations observations() const;
  void begin_episodes();
  void follow_episodes(const float* rewards);

  const Recipe recipe_;
  SlicedDevice device_;
  std::optional<Simulator> simulator_;
  std::array<Derivative*, 1> derivatives_{};
  Learner* learner_ = nullptr;
  std::optional<Stepper> server_;

  Matrix seen_, action_, previous_action_;
  std::span<Outcome> outcome_;
  std::span<std::uint8_t> starts_, learner_starts_, active_;
  std::span<double> episode_return_;
  std::span<int> episode_length_;
  Turn turn_ = Turn::kNone;
  bool has_missed_steps_ = true;
  bool ends_rollout_ = false;  // which is work for an update
  bool is_updating_ = false;
};

/// As alula_learner_write_policy.
void write_policy(const Pilot& pilot, void (*write)(void*, const void*, std::size_t),
                  void* context);

}  // namespace alula::mcu
