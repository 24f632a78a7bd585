// The rules of Gymnasium's Pendulum-v1, in the form that the rltools package asks of a C++
// environment. The package includes this file by name, after its own basic operations.

#pragma once

#include <rl_tools/rl/environments/operations_generic.h>

#include <algorithm>
#include <cmath>

namespace rod {

constexpr float kPi = 3.14159265f;
constexpr float kDt = 0.05f;
constexpr float kMaxSpeed = 8;
constexpr float kMaxTorque = 2;
constexpr float kGravityGain = 15;  // 3 g / (2 length)
constexpr float kTorqueGain = 3;    // 3 / (mass length^2)

struct Parameters {};

struct State {
  static constexpr int DIM = 2;
  float angle;  // 0 when upright, and kept within half a turn of that
  float speed;
};

struct Observation {
  static constexpr int DIM = 3;
};

struct Environment {
  using T = float;
  using Parameters = rod::Parameters;
  using State = rod::State;
  using Observation = rod::Observation;
  using ObservationPrivileged = Observation;
  static constexpr int N_AGENTS = 1;
  static constexpr int ACTION_DIM = 1;
  static constexpr int EPISODE_STEP_LIMIT = 200;
};

template <typename Action>
float torque(const Action& action) {
  return kMaxTorque * std::clamp<float>(rl_tools::get(action, 0, 0), -1, 1);
}

}  // namespace rod

template <typename T, typename Index>
using ENVIRONMENT_FACTORY = rod::Environment;

namespace rl_tools {

template <typename Device>
void malloc(Device&, rod::Environment&) {}

template <typename Device>
void free(Device&, rod::Environment&) {}

template <typename Device>
void init(Device&, rod::Environment&) {}

template <typename Device>
void initial_parameters(Device&, const rod::Environment&, rod::Parameters&) {}

template <typename Device, typename Random>
void sample_initial_parameters(Device&, const rod::Environment&, rod::Parameters&, Random&) {}

template <typename Device>
void initial_state(Device&, const rod::Environment&, const rod::Parameters&, rod::State& state) {
  state = {rod::kPi, 0};
}

template <typename Device, typename Random>
void sample_initial_state(Device& device, const rod::Environment&, const rod::Parameters&,
                          rod::State& state, Random& generator) {
  state.angle = random::uniform_real_distribution(device.random, -rod::kPi, rod::kPi, generator);
  state.speed = random::uniform_real_distribution(device.random, -1.0f, 1.0f, generator);
}

template <typename Device, typename Action, typename Random>
float step(Device&, const rod::Environment&, const rod::Parameters&, const rod::State& state,
           const Action& action, rod::State& next, Random&) {
  using namespace rod;
  const float acceleration = kGravityGain * std::sin(state.angle) + kTorqueGain * torque(action);
  next.speed = std::clamp(state.speed + acceleration * kDt, -kMaxSpeed, kMaxSpeed);
  next.angle = state.angle + next.speed * kDt;
  if (std::abs(next.angle) > kPi) next.angle -= std::copysign(2 * kPi, next.angle);
  return kDt;
}

template <typename Device, typename Action, typename Random>
float reward(Device&, const rod::Environment&, const rod::Parameters&, const rod::State& state,
             const Action& action, const rod::State&, Random&) {
  const float torque = rod::torque(action);
  return -(state.angle * state.angle + 0.1f * state.speed * state.speed + 0.001f * torque * torque);
}

template <typename Device, typename Row, typename Random>
void observe(Device&, const rod::Environment&, const rod::Parameters&, const rod::State& state,
             const rod::Observation&, Row& observation, Random&) {
  set(observation, 0, 0, std::cos(state.angle));
  set(observation, 0, 1, std::sin(state.angle));
  set(observation, 0, 2, state.speed);
}

template <typename Device, typename Random>
bool terminated(Device&, const rod::Environment&, const rod::Parameters&, const rod::State&,
                Random&) {
  return false;
}

}  // namespace rl_tools
