#pragma once

#include <array>
#include <utility>

#include "flight/identify/fit_regression.h"

// From the level and the slope of the thrust, where it was flown, to a curve for all speeds.

namespace alula::flight::fitting {

using Curve = std::array<double, 3>;

/// A thrust curve as seen from hover, in shares of hover's speed and thrust.
struct CurveShape {
  double slope;      // 2 for a pure square
  double curvature;  // half of the second derivative: 1 for a pure square

  /// The curve of two terms that has this slope and rises everywhere.
  static CurveShape plainest(double slope);

  /// Whether it rises from 0.3 of hover speed to full speed, and idles well below hover.
  bool is_sound(double hover_command) const;
  Curve curve(double hover_command, double hover_thrust) const;
};

/// For each block, the command at which the rotors carry the weight in still air; nothing if the
/// model gives none. Without a gain in the model, small departures from hover are corrected as for
/// a pure square.
std::vector<double> hover_commands(const Evidence& evidence, Model model);

/// Of all blocks together.
Estimate hover_command(const Evidence& evidence, const Model& model);

/// The lowest and the highest of the rotors' mean speed, in the blocks that tell the thrust.
std::pair<double, double> speeds_flown(const Evidence& evidence, const Model& model);

/// The model's thrust curve around `hover`.
CurveShape shape_of(const Evidence& evidence, const Model& model, double hover);

/// The model's bend for which its curve has only two terms.
double plainest_bend(const Evidence& evidence, const Model& model);

}  // namespace alula::flight::fitting
