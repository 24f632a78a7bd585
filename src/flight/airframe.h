#pragma once

#include <array>
#include <optional>
#include <string>

#include "tasks/parameter_table.h"

namespace alula {

constexpr int kMaxRotors = 32;

using Matrix3 = std::array<std::array<float, 3>, 3>;

struct Rotor {
  std::array<float, 3> position{};  // from the centre of mass: x forward, y left, z up
  float spin = 0;                   // 1 if it turns clockwise seen from above, else -1
  float hover_speed = 0;            // derived; in [0, 1]

  float hover_action() const { return 2 * hover_speed - 1; }
};

/// A list without a heap, so that a task's equations can be copied to any device as they are.
class Rotors {
 public:
  Rotor& add() { return rotors_.at(count_++); }
  std::size_t size() const { return count_; }
  Rotor& operator[](std::size_t index) { return rotors_[index]; }
  const Rotor& operator[](std::size_t index) const { return rotors_[index]; }
  const Rotor* begin() const { return rotors_.data(); }
  const Rotor* end() const { return rotors_.data() + count_; }

 private:
  std::array<Rotor, kMaxRotors> rotors_{};
  std::size_t count_ = 0;
};

struct Airframe {
  float mass = 0;
  Matrix3 inertia{};
  Matrix3 inverse_inertia{};            // derived
  std::array<float, 3> thrust_curve{};  // a rotor at speed r in [0, 1] gives c0 + c1 r + c2 r²
  float torque_ratio = 0;
  float lag_up = 0;
  float lag_down = 0;
  Rotors rotors;
};

/// Declares the keys `airframe.*`, over the preset or file that `airframe` names, or else over
/// `fallback`. Call it last: it refuses unknown keys, and then an airframe that cannot fly.
Airframe read_airframe(ParameterTable& table, const std::string& fallback, double gravity);

/// The indices of those front right, back right, back left and front left, if there are just these.
std::optional<std::array<std::size_t, 4>> corner_rotors(const Rotors& rotors);

/// An airframe that is still to be measured.
struct PartialAirframe {
  Parameters figures;  // those that it has, `mass` among them, by their keys in a file
  Rotors rotors;       // may be empty
};

/// Reads a preset or file as `read_airframe` does, but needs only the mass. Throws ConfigError,
/// also for rotors on which nothing could hover, or FileError.
PartialAirframe read_partial_airframe(const std::string& name);

/// Throws ConfigError unless some thrusts of these rotors cancel all moments.
void require_balance(const Rotors& rotors);

/// Fills in the members marked as derived. Throws ConfigError if it cannot fly.
void derive_physics(Airframe& airframe, double gravity);

}  // namespace alula
