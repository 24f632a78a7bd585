#include "flight/identify/fit_thrust.h"

#include <algorithm>
#include <cmath>

#include "core/statistics.h"

namespace alula::flight::fitting {

CurveShape CurveShape::plainest(double slope) {
  if (slope > 2) return {slope, slope / 2};  // c0 + c2 r², of a motor that starts late
  if (slope > 1) return {slope, slope - 1};  // c1 r + c2 r²
  return {slope, 0};                         // c0 + c1 r
}

bool CurveShape::is_sound(double hover_command) const {
  const auto slope_at = [&](double speed) { return slope + 2 * curvature * (speed - 1); };
  const double idle_thrust = 1 - slope + curvature;
  return slope_at(0.3) > 0 && slope_at(1 / hover_command) > 0 && idle_thrust < 0.6;
}

Curve CurveShape::curve(double hover_command, double hover_thrust) const {
  return {hover_thrust * (curvature - (slope - 1)),
          hover_thrust * (slope - 2 * curvature) / hover_command,
          hover_thrust * curvature / (hover_command * hover_command)};
}

std::vector<double> hover_commands(const Evidence& evidence, Model model) {
  const auto rotors = static_cast<double>(evidence.rotors.size());
  double& gain = model.terms[kThrust][kGain];
  if (!(gain > 0)) {
    model.terms[kThrust] = {2 * kGravity / (rotors * evidence.usual_command)};
    model.shared[kBend] = 1 / (2 * evidence.usual_command);
  }
  std::vector<double> commands;
  for (std::size_t b = 0; b < evidence.blocks.size(); ++b) {
    const std::vector<Sensed>& sensed = evidence.sensed[b][kThrust];
    const std::vector<Driven> driven = evidence.driven(b, model.timing())[kThrust];
    double at_usual_command = 0;
    for (std::size_t r = 0; r < sensed.size(); ++r) {
      at_usual_command += sensed[r].acceleration - model.modelled(kThrust, sensed[r], driven[r]);
    }
    at_usual_command /= static_cast<double>(sensed.size());
    // The rising root of x + bend x² = lack.
    const double lack = (kGravity - at_usual_command) / (gain * rotors);
    const double root = std::sqrt(std::max(0.0, 1 + 4 * model.shared[kBend] * lack));
    const double command = evidence.usual_command + 2 * lack / (1 + root);
    if (!std::isfinite(command)) return {};
    commands.push_back(command);
  }
  return commands;
}

Estimate hover_command(const Evidence& evidence, const Model& model) {
  const std::vector<double> commands = hover_commands(evidence, model);
  if (commands.empty()) return {evidence.usual_command, HUGE_VAL};
  const bool lacks_gain = !(model.terms[kThrust][kGain] > 0);
  const double hover = interquartile_mean(commands);
  // A battery sags over many blocks, so more than four of them do not count as more evidence.
  const double spread = (quantile_of(commands, 0.84) - quantile_of(commands, 0.16)) / 2;
  const double of_blocks = spread / std::sqrt(std::min(4.0, static_cast<double>(commands.size())));
  const double of_slope = (lacks_gain ? 0.5 : 0.1) * (hover - evidence.usual_command);
  const double of_accelerometer = 0.005 * hover;
  return {hover, std::hypot(of_blocks, of_slope, of_accelerometer)};
}

std::pair<double, double> speeds_flown(const Evidence& evidence, const Model& model) {
  double low = 1;
  double high = 0;
  for (std::size_t b = 0; b < evidence.blocks.size(); ++b) {
    if (!evidence.is_lively[b][kThrust]) continue;
    const Rows<Driven> driven = evidence.driven(b, model.timing());
    for (const Driven& row : driven[kThrust]) {
      const double speed =
          evidence.usual_command + row.linear / static_cast<double>(evidence.rotors.size());
      low = std::min(low, speed);
      high = std::max(high, speed);
    }
  }
  return {low, high};
}

CurveShape shape_of(const Evidence& evidence, const Model& model, double hover) {
  const double gain =
      model.terms[kThrust][kGain] * static_cast<double>(evidence.rotors.size()) / kGravity;
  const double bend = model.shared[kBend];
  return {gain * (1 + 2 * bend * (hover - evidence.usual_command)) * hover,
          gain * bend * hover * hover};
}

double plainest_bend(const Evidence& evidence, const Model& model) {
  const double hover = hover_command(evidence, model).value;
  const double slope = shape_of(evidence, model, hover).slope;
  if (!(slope > 0 && hover > 0)) return 1 / (2 * evidence.usual_command);
  const double curvature = CurveShape::plainest(slope).curvature;
  return curvature / (slope * hover + 2 * curvature * (evidence.usual_command - hover));
}

}  // namespace alula::flight::fitting
