#pragma once

#include <dlfcn.h>
#include <fmt/format.h>

#include <array>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "alula/export.h"
#include "formats/file_support.h"

namespace alula {

constexpr int kFrameFlu = 0;
constexpr int kFramePx4 = 1;

/// The exported policy_estimate and policy_setpoint.
struct Estimate {
  std::array<float, 3> position{}, velocity{};
  std::array<float, 4> attitude{1, 0, 0, 0};
  std::array<float, 3> body_rate{};
};
struct Setpoint {
  std::array<float, 3> position{}, velocity{}, acceleration{};
};

/// A quadrotor policy exported, compiled and loaded, with one controller. Copies share the code.
class CompiledController {
 public:
  explicit CompiledController(const Policy& policy)
      : motors(static_cast<std::size_t>(policy.action_size())) {
    const Scratch folder;
    export_c(policy, folder.path());
    const std::string command = fmt::format(
        "cc -std=c99 -Wall -Wextra -Wpedantic -Wdouble-promotion -Wconversion -Werror -O1 -fPIC "
        "-shared '{0}/policy.c' -o '{0}/policy.so'",
        folder.path());
    if (std::system(command.c_str()) != 0) throw std::runtime_error("failed: " + command);
    void* library = dlopen((folder.path() + "/policy.so").c_str(), RTLD_NOW);
    if (library == nullptr) throw std::runtime_error("cannot load the compiled policy");
    library_.reset(library, dlclose);
    reset_ = reinterpret_cast<Reset>(dlsym(library, "policy_controller_reset"));
    update_ = reinterpret_cast<Update>(dlsym(library, "policy_controller_update"));
    if (reset_ == nullptr || update_ == nullptr) throw std::runtime_error("it has no controller");
    reset();
  }

  int reset(int frame = kFrameFlu) { return reset_(storage.data(), frame); }

  int update(const Estimate& estimate, const Setpoint& setpoint, std::uint32_t time_us) {
    return update_(storage.data(), &estimate, &setpoint, time_us, motors.data());
  }

  std::vector<float> motors;
  /// Room for any test's policy_controller, filled with NaN so that what reset misses shows.
  std::vector<std::uint32_t> storage = std::vector<std::uint32_t>(256, ~0U);

 private:
  using Reset = int (*)(void*, int);
  using Update = int (*)(void*, const Estimate*, const Setpoint*, std::uint32_t, float*);

  std::shared_ptr<void> library_;
  Reset reset_ = nullptr;
  Update update_ = nullptr;
};

}  // namespace alula
