#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "flight/airframe.h"

// What the flight tasks tell the rest of Alula, as far as it is the same for all.

namespace alula::flight {

struct Names {
  std::vector<std::string> all;

  void add_axes(std::string_view name, std::string_view unit);
  void add_rotation();
  void add_rotors(std::string_view name, int rotors);
  void add_history(int ages, int rotors);
};

/// One action in [-1, 1] per rotor, and the metrics of `Score`.
EnvSpec flight_spec(const std::string& name, double control_rate_hz,
                    std::vector<float> hover_action, Names observation, Names privileged);

Scene flight_scene();
Scene::Constants rotor_constants(const Airframe& airframe);

/// A range of whole steps, up to `most`.
Bounds read_delay(ParameterTable& table, Bounds fallback, int most);

inline constexpr Bounds kScaleBounds{0.01, 100};

// Rows of a robustness table.

/// A range that is too narrow to set the scale of its values gets `least_reach` instead.
Stress scale_stress(const std::string& quantity, const std::string& key, Bounds trained,
                    double least_reach);
Stress delay_stress(Bounds trained, int most);
Stress wind_stress(Bounds trained, double least_reach, double most);

}  // namespace alula::flight
