#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "alula/env.h"
#include "alula/random.h"
#include "flight/quadrotor/parameters.h"

namespace alula {

/// The state of many quadrotors, as one array per field, so that a vector holds one field of
/// several. Fields of more than one number take consecutive arrays.
class Fleet {
 public:
  /// The widest vector. Every array is padded to it with vehicles that nobody sees.
  static constexpr std::size_t kMaxLanes = 16;

  static constexpr int kPosition = 0;
  static constexpr int kVelocity = kPosition + 3;
  static constexpr int kQuaternion = kVelocity + 3;
  static constexpr int kBodyRate = kQuaternion + 4;
  static constexpr int kReferencePosition = kBodyRate + 3;
  static constexpr int kReferenceVelocity = kReferencePosition + 3;
  static constexpr int kReferenceAcceleration = kReferenceVelocity + 3;
  static constexpr int kPhase = kReferenceAcceleration + 3;  // in laps
  static constexpr int kPathSize = kPhase + 1;
  static constexpr int kTimeLimit = kPathSize + 1;  // in steps
  static constexpr int kWind = kTimeLimit + 1;      // in weights, as is the gust
  static constexpr int kGust = kWind + 3;
  static constexpr int kTorque = kGust + 3;
  static constexpr int kMassScale = kTorque + 3;
  static constexpr int kInertiaScale = kMassScale + 1;
  static constexpr int kLagScale = kInertiaScale + 1;
  static constexpr int kDelay = kLagScale + 1;
  static constexpr int kHalfStepDecay = kDelay + 1;  // speeding up, slowing down
  static constexpr int kSquaredErrorSum = kHalfStepDecay + 2;
  static constexpr int kSquaredChangeSum = kSquaredErrorSum + 1;
  static constexpr int kScoredSteps = kSquaredChangeSum + 1;
  static constexpr int kRotorSpeeds = kScoredSteps + 1;
  static int thrust_scales(int rotors) { return kRotorSpeeds + rotors; }
  /// The action of `age` steps ago, as far back as the observation or the delay reaches.
  static int actions(int age, int rotors) { return kRotorSpeeds + (2 + age) * rotors; }

  Fleet(QuadrotorParameters parameters, int count, TaskMode mode);
  Fleet(const Fleet&) = delete;
  Fleet& operator=(const Fleet&) = delete;

  const QuadrotorParameters& parameters() const { return parameters_; }
  std::size_t count() const { return count_; }
  std::size_t stride() const { return stride_; }  // floats from one field's array to the next

  float& at(int field, std::size_t i) const {
    return fields_[static_cast<std::size_t>(field) * stride_ + i];
  }
  std::int32_t* steps(std::size_t i) { return &steps_[i]; }
  bool is_out_of_time(std::size_t i) const {
    return static_cast<float>(steps_[i]) >= at(kTimeLimit, i);
  }
  /// An episode's noise is a hash of its two keys and the step.
  const std::uint32_t* noise_key(int which, std::size_t i) const {
    return &noise_keys_[static_cast<std::size_t>(which) * stride_ + i];
  }

  /// Clears everything and draws a start for every vehicle.
  void seed(std::uint64_t seed);

  /// Reports vehicle i's episode, whose last observation is in `output`, and draws its next start.
  /// A start is relative to the reference until the dynamics place it.
  void restart(std::size_t i, bool has_crashed, const EnvOutput& output);

  void list_state(StateList& state);

 private:
  void draw_start(std::size_t i);
  void draw_pose(std::size_t i);
  void draw_physics(std::size_t i);

  QuadrotorParameters parameters_;
  bool is_training_;
  int rotors_;
  std::size_t count_;
  std::size_t stride_;
  std::vector<float> storage_;
  float* fields_ = nullptr;  // the first cache line within storage_
  std::vector<std::int32_t> steps_;
  std::vector<std::uint32_t> noise_keys_;
  std::vector<Random> random_;
};

/// Places vehicles [first, last) on their paths after `seed`, and writes what they observe.
/// `first` is a multiple of Fleet::kMaxLanes, here and below.
void launch(Fleet& fleet, std::size_t first, std::size_t last, const EnvOutput& output);

/// One control step of vehicles [first, last).
void fly(Fleet& fleet, std::size_t first, std::size_t last, const float* actions,
         const EnvOutput& output);

}  // namespace alula
