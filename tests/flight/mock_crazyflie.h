#pragma once

#include <dlfcn.h>

#include <algorithm>
#include <functional>

#include "flight/compiled_controller.h"
#include "flight/crazyflie_mock/bench.h"
#include "flight/trained_multirotor.h"
#include "tasks/registry.h"
#include "tasks/rig.h"

namespace alula {

/// The exported app, built by its own Makefile into the mock of the firmware.
class BuiltApp {
 public:
  /// `tamper` changes policy.c first.
  explicit BuiltApp(const Policy& policy, const std::function<void(std::string&)>& tamper = {}) {
    export_as(policy, folder_.path(), "crazyflie");
    if (tamper) {
      std::string source = read_file(folder_ / "policy.c");
      tamper(source);
      write_file(folder_ / "policy.c", source);
    }
    const std::string command =
        fmt::format("MAKEFLAGS= make -s -C '{}' 'CRAZYFLIE_BASE={}/flight/crazyflie_mock'",
                    folder_.path(), ALULA_TESTS_DIR);
    if (std::system(command.c_str()) != 0) throw std::runtime_error("failed: " + command);
  }

  std::string library() const { return folder_ / "firmware.so"; }

 private:
  Scratch folder_;
};

/// That firmware, just powered on, in a simulated Crazyflie that stands on a floor at z = 0.
/// One of each app may exist at a time.
class MockCrazyflie {
 public:
  explicit MockCrazyflie(const BuiltApp& app, const Parameters& changes = {})
      : library_(dlopen(app.library().c_str(), RTLD_NOW), dlclose),
        rig_("multirotor", 1, overlay(overlay(calm_multirotor(), direct_drive()), changes)) {
    for (int i = 0; i < 4; ++i) rig_.at("rotor_speeds", 0, i) = 0;
    for (const auto& [name, seen] : estimate()) {
      for (std::size_t i = 0; i < seen.size(); ++i)
        links_.emplace_back(&rig_.at(name, 0, i), &seen[i]);
    }
    face(0);
    find<void()>("controllerOutOfTreeInit")();
    EXPECT_TRUE(find<bool()>("controllerOutOfTreeTest")());
  }

  void start_app() { find<void()>("appMain")(); }
  void select_controller() { find<void()>("controllerOutOfTreeInit")(); }
  void enable(bool is_on) { **find<std::uint8_t*>("mock_parameter_enable") = is_on ? 1 : 0; }
  int logged(const char* name) { return find<int(const char*)>("mock_logged")(name); }

  void face(float yaw) {
    bench.quaternion[0] = std::cos(yaw / 2);
    bench.quaternion[3] = std::sin(yaw / 2);
  }

  /// One call of the controller, while the vehicle is held still.
  void tick() { tick_(); }

  /// `packet_at` takes the seconds since this call.
  void follow(float seconds, const std::function<Packet(float)>& packet_at) {
    for (int ms = 0; ms < std::lround(1000 * seconds); ++ms) {
      bench.packet = packet_at(static_cast<float>(ms) / 1000);
      tick();
      move();
      least_duty = std::min(least_duty, std::ranges::min(bench.duties));
      most_duty = std::max(most_duty, std::ranges::max(bench.duties));
      lowest = std::min(lowest, bench.position[2]);
      highest = std::max(highest, bench.position[2]);
    }
  }

  void fly(float seconds, const Packet& packet) {
    follow(seconds, [&](float) { return packet; });
  }

  /// As the high-level commander takes off and lands: smoothly, from rest to rest.
  void change_height(float height, float seconds) {
    const float x = bench.position[0], y = bench.position[1], z = bench.position[2];
    const float rise = height - z, yaw = heading(), rate = std::numbers::pi_v<float> / seconds;
    follow(seconds, [&](float t) {
      return Packet{kHighLevelPacket,
                    {x, y, z + rise * (1 - std::cos(rate * t)) / 2},
                    {0, 0, rise * rate * std::sin(rate * t) / 2},
                    {0, 0, rise * rate * rate * std::cos(rate * t) / 2},
                    yaw,
                    0,
                    0};
    });
  }

  float distance_to(float x, float y, float z) const {
    return std::hypot(bench.position[0] - x, bench.position[1] - y, bench.position[2] - z);
  }
  float heading() const { return 2 * std::atan2(bench.quaternion[3], bench.quaternion[0]); }
  float degrees_off(float yaw) const {
    return std::abs(std::remainder((heading() - yaw) / kDegree, 360.0F));
  }

  void forget_extremes() {
    least_duty = lowest = kInfinity;
    most_duty = highest = -kInfinity;
  }

 private:
  /// A step for each of the firmware's ticks, and actions that span duties from 0 to 1.
  static Parameters direct_drive() {
    return {{"control_rate_hz", 1000.0}, {"command_range", std::vector{0.0, 10.0}}};
  }

  template <class T>
  T* find(const char* name) const {
    void* address = library_ ? dlsym(library_.get(), name) : nullptr;
    if (address == nullptr) throw std::runtime_error(fmt::format("the firmware has no {}", name));
    return reinterpret_cast<T*>(address);
  }

  std::vector<std::pair<const char*, std::span<float>>> estimate() {
    return {{"position", bench.position},
            {"velocity", bench.velocity},
            {"quaternion", bench.quaternion},
            {"body_rate", bench.body_rate}};
  }

  void move() {
    for (const auto& [simulated, seen] : links_) *simulated = *seen;
    const Bench before = bench;
    std::vector<float> action;
    for (const float duty : bench.duties) action.push_back(2 * duty - 1);
    rig_.step(action);
    if (rig_.out.has_ended(0)) throw std::runtime_error("the vehicle has crashed");
    for (const auto& [simulated, seen] : links_) *seen = *simulated;
    if (bench.position[2] >= 0) return;

    hardest_landing = std::max(hardest_landing, -bench.velocity[2]);
    const float yaw = heading();
    for (const auto& [simulated, seen] : links_) *seen = 0;
    std::copy_n(before.position, 2, bench.position);
    face(yaw);
  }

  std::unique_ptr<void, int (*)(void*)> library_;
  void (*tick_)() = find<void()>("mock_tick");
  Rig rig_;
  std::vector<std::pair<float*, float*>> links_;

 public:
  Bench& bench = *find<Bench>("bench");
  float least_duty = 0, most_duty = 0, lowest = 0, highest = 0;
  float hardest_landing = 0;  // in m/s
};

}  // namespace alula
