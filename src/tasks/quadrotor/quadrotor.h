#pragma once

#include <array>
#include <string>

#include "alula/env.h"
#include "tasks/quadrotor/fleet.h"

namespace alula {

/// One vehicle's true state and its reference. All but the body rate is in the world frame.
struct QuadrotorState {
  std::array<float, 3> position, velocity;
  std::array<float, 4> quaternion;  // w, x, y, z, from body to world
  std::array<float, 3> body_rate;
  std::array<float, 3> reference_position, reference_velocity, reference_acceleration;
};

/// The tasks `quadrotor` and `quadrotor-x500`.
class QuadrotorEnv final : public Env {
 public:
  QuadrotorEnv(const std::string& task, QuadrotorParameters parameters, int count,
               TaskMode mode = TaskMode::kEvaluation);

  const EnvSpec& spec() const override { return spec_; }
  int size() const override { return static_cast<int>(fleet_.count()); }
  void reset(std::uint64_t seed, const EnvOutput& output) override;
  void step(std::span<const float> actions, const EnvOutput& output) override;
  void list_state(StateList& state) override { fleet_.list_state(state); }

  QuadrotorState state(int index) const;

 private:
  Fleet fleet_;
  EnvSpec spec_;
};

}  // namespace alula
