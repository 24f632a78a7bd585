// Where each figure comes from, and what follows from it for training.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "flight/identify/stages.h"
#include "flight/multirotor/parameters.h"
#include "formats/value.h"

namespace alula::identification {
namespace {

constexpr std::string_view kInertiaPrefix = "inertia_";

double to_digits(double value, int digits) {
  return as_number(parse_number(fmt::format("{:.{}g}", value, digits)).value_or(value));
}

std::vector<double> to_digits(std::vector<double> values, int digits) {
  for (double& value : values) value = to_digits(value, digits);
  return values;
}

}  // namespace

std::vector<double> given_values(const std::string& name, const Parameters& given) {
  const bool is_moment = name.starts_with(kInertiaPrefix);
  const auto found = given.find(is_moment ? "inertia" : name);
  if (found == given.end()) return {};
  if (const auto* number = std::get_if<double>(&found->second)) return {*number};
  const std::vector<double> values = as_numbers(found->second);
  return is_moment ? std::vector{values.at(static_cast<std::size_t>(name.back() - 'x'))} : values;
}

std::vector<IdentifiedFigure> merge_figures(const flight::Fit& fit, const Parameters& given) {
  std::vector<IdentifiedFigure> figures;
  for (const flight::Figure& fitted : fit.figures) {
    IdentifiedFigure& figure = figures.emplace_back(IdentifiedFigure{fitted.name, fitted.unit});
    figure.reason = one_line(fitted.reason);
    if (fitted.values.empty()) {
      figure.values = given_values(fitted.name, given);
      figure.source = figure.values.empty() ? "none" : "airframe";
    } else {
      figure.values = to_digits(fitted.values, 4);
      figure.uncertainties = to_digits(fitted.uncertainties, 2);
      figure.source = fitted.reason.empty() ? "log" : "assumed";
    }
  }
  return figures;
}

const IdentifiedFigure& figure_named(const Identification& result, std::string_view name) {
  const auto found = std::ranges::find(result.figures, name, &IdentifiedFigure::name);
  if (found == result.figures.end()) throw std::logic_error(fmt::format("no figure {}", name));
  return *found;
}

bool is_needed(const IdentifiedFigure& figure) {
  return figure.name == "thrust_curve" || figure.name == "torque_ratio" ||
         figure.name.starts_with("lag_") || figure.name.starts_with(kInertiaPrefix);
}

// Never less than the task's own: a policy also waits for an estimator, which no log has timed.
Parameters measured_parameters(const Identification& result) {
  ParameterTable table(Parameters{});
  const multirotor::Rules usual = multirotor::read_rules(table);
  Parameters parameters;
  if (const auto& delay = figure_named(result, "delay").values; !delay.empty()) {
    const double steps = std::ceil(delay[0] * usual.control_rate_hz) + 1;
    if (steps > usual.delay_steps.high) {
      const double most = std::min<double>(steps, multirotor::kMostDelaySteps);
      parameters["delay_steps"] = std::vector<std::int64_t>{0, static_cast<std::int64_t>(most)};
    }
  }
  if (const auto& noise = figure_named(result, "gyro_noise").values;
      !noise.empty() && noise[0] > usual.body_rate_noise) {
    parameters["body_rate_noise"] = to_digits(noise[0], 2);
  }
  return parameters;
}

}  // namespace alula::identification
