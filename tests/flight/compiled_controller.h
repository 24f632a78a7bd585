#pragma once

#include <dlfcn.h>
#include <fmt/format.h>

#include <array>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <limits>
#include <memory>
#include <numbers>
#include <stdexcept>
#include <string>
#include <vector>

#include "alula/export.h"
#include "alula/tasks.h"
#include "deploy/random_policy.h"
#include "formats/file_support.h"

namespace alula {

constexpr int kFrameFlu = 0;
constexpr int kFramePx4 = 1;

constexpr unsigned kStatusPositionError = 1;
constexpr unsigned kStatusVelocityError = 2;
constexpr unsigned kStatusSpeed = 4;
constexpr unsigned kStatusAcceleration = 8;
constexpr unsigned kStatusYawRate = 16;
constexpr unsigned kStatusBodyRate = 32;
constexpr unsigned kStatusTilt = 64;
constexpr unsigned kStatusSaturated = 128;

constexpr float kDegree = std::numbers::pi_v<float> / 180;
constexpr std::uint32_t kPeriodUs = 10'000;
constexpr std::uint32_t kJustBeforeWrap = 0U - 35'000U;
constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
constexpr float kInfinity = std::numeric_limits<float>::infinity();

/// The exported policy_estimate and policy_setpoint.
struct Estimate {
  std::array<float, 3> position{}, velocity{};
  std::array<float, 4> attitude{1, 0, 0, 0};
  std::array<float, 3> body_rate{};
};
struct Setpoint {
  std::array<float, 3> position{}, velocity{}, acceleration{};
};

/// Front right, back right, back left and front left, as the frame numbers them.
inline std::array<int, 4> motor_order(int frame) {
  return frame == kFramePx4 ? std::array{0, 3, 1, 2} : std::array{0, 1, 2, 3};
}

inline void turn_to_px4(Estimate& estimate, Setpoint& setpoint) {
  for (auto* vector : {&estimate.position, &estimate.velocity, &estimate.body_rate,
                       &setpoint.position, &setpoint.velocity, &setpoint.acceleration}) {
    *vector = {(*vector)[0], -(*vector)[1], -(*vector)[2]};
  }
  const auto [w, x, y, z] = estimate.attitude;
  estimate.attitude = {w, x, -y, -z};
}

inline Parameters ring_of_rotors(int count, double first_angle) {
  Parameters env = {{"airframe", std::string("crazyflie")}};
  for (int i = 0; i < count; ++i) {
    const double angle = first_angle + 2 * std::numbers::pi * i / count;
    const std::string rotor = fmt::format("airframe.rotors.{}.", i);
    env[rotor + "position"] = std::vector{0.04 * std::cos(angle), 0.04 * std::sin(angle), 0.0};
    env[rotor + "direction"] = std::string(i % 2 == 0 ? "cw" : "ccw");
  }
  return env;
}

/// An untrained recurrent policy: its action depends on every input, the history and the memory.
inline PolicyData untrained_policy(const std::string& task, const Parameters& env) {
  const EnvSpec spec = make_task(task, 1, env)->spec();
  PolicyData data = random_policy({.observations = spec.observation_size,
                                   .actions = static_cast<int>(spec.action_low.size()),
                                   .gru = {8},
                                   .previous_action = true});
  data.action_low.assign(data.action_low.size(), -1);
  data.action_high.assign(data.action_high.size(), 1);
  data.task = task;
  data.is_built_in_task = true;
  data.env = env;
  data.control_rate_hz = spec.control_rate_hz;
  return data;
}

/// A flight policy exported, compiled and loaded, with one controller. Copies share the code.
class CompiledController {
 public:
  explicit CompiledController(const Policy& policy, const std::string& flags = "-O1")
      : motors(static_cast<std::size_t>(policy.action_size())) {
    const Scratch folder;
    export_c(policy, folder.path());
    const std::string command = fmt::format(
        "cc -std=c99 -Wall -Wextra -Wpedantic -Wdouble-promotion -Wconversion -Werror {1} -fPIC "
        "-c '{0}/policy.c' -o '{0}/policy.o' && cc -shared '{0}/policy.o' -o '{0}/policy.so'",
        folder.path(), flags);
    if (std::system(command.c_str()) != 0) throw std::runtime_error("failed: " + command);
    void* library = dlopen((folder.path() + "/policy.so").c_str(), RTLD_NOW);
    if (library == nullptr) throw std::runtime_error("cannot load the compiled policy");
    library_.reset(library, dlclose);
    reset();
  }

  int reset(int frame = kFrameFlu) { return call("reset", frame); }

  int update(const Estimate& estimate, const Setpoint& setpoint, std::uint32_t time_us) {
    return call("update", &estimate, &setpoint, time_us, motors.data());
  }

  // Only the multirotor's has these.
  int set_heading(float yaw, float yaw_rate) { return call("set_heading", yaw, yaw_rate); }
  int set_idle(bool is_idle) { return call("set_idle", static_cast<int>(is_idle)); }
  unsigned status() { return call<unsigned>("status"); }

  /// One of the conversions between speed and thrust, which need no controller.
  template <class... Floats>
  float convert(const std::string& function, Floats... arguments) const {
    return reinterpret_cast<float (*)(Floats...)>(find("policy_" + function))(arguments...);
  }

  std::vector<float> motors;
  /// Room for any test's policy_controller, filled with NaN so that what reset misses shows.
  std::vector<std::uint32_t> storage = std::vector<std::uint32_t>(256, ~0U);

 private:
  void* find(const std::string& name) const {
    void* address = dlsym(library_.get(), name.c_str());
    if (address == nullptr) throw std::runtime_error("the exported code has no " + name);
    return address;
  }

  template <class Result = int, class... Arguments>
  Result call(const std::string& function, Arguments... arguments) {
    void* address = find("policy_controller_" + function);
    return reinterpret_cast<Result (*)(void*, Arguments...)>(address)(storage.data(), arguments...);
  }

  std::shared_ptr<void> library_;
};

}  // namespace alula
