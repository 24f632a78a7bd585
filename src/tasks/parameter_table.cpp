#include "tasks/parameter_table.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "core/key_error.h"
#include "core/suggest.h"
#include "formats/value.h"

namespace alula {
namespace {

std::string show(Bounds bounds) { return fmt::format("from {} to {}", bounds.low, bounds.high); }

/// False for NaN too.
bool are_within(std::span<const double> values, Bounds bounds) {
  return std::ranges::all_of(values, [&](double x) { return x >= bounds.low && x <= bounds.high; });
}

}  // namespace

void refuse_parameter(const std::string& key, const std::string& expected, const Parameter& value) {
  const auto* text = std::get_if<std::string>(&value);
  std::string pointed = text != nullptr ? *text : "";
  std::ranges::replace(pointed, ',', '.');
  const bool has_decimal_comma = text != nullptr && pointed != *text && parse_number(pointed);
  throw KeyError({"env." + key},
                 fmt::format("env.{} must be {}, not {}{}", key, expected, to_toml(value),
                             has_decimal_comma ? "; write a decimal point, not a comma" : ""));
}

Parameter& ParameterTable::declare(const std::string& key, const Parameter& fallback,
                                   std::string_view help) {
  const auto found = given_.find(key);
  declared_.push_back(
      {key, found == given_.end() ? fallback : as_floats(found->second), std::string(help)});
  return declared_.back().value;
}

double ParameterTable::number(const std::string& key, double fallback, Bounds bounds,
                              std::string_view help) {
  const Parameter& value = declare(key, fallback, help);
  const auto* number = std::get_if<double>(&value);
  if (number && are_within({number, 1}, bounds)) return *number;
  refuse_parameter(key, "a number " + show(bounds), value);
}

int ParameterTable::integer(const std::string& key, int fallback, Bounds bounds,
                            std::string_view help) {
  const Parameter& value = declare(key, static_cast<double>(fallback), help);
  const auto* number = std::get_if<double>(&value);
  if (number && are_within({number, 1}, bounds) && *number == std::floor(*number)) {
    return static_cast<int>(*number);
  }
  refuse_parameter(key, "a whole number " + show(bounds), value);
}

std::string ParameterTable::choice(const std::string& key, const std::vector<std::string>& options,
                                   std::string_view help) {
  Parameter& value = declare(key, options.front(), help);
  const auto* text = std::get_if<std::string>(&value);
  const auto chosen = std::ranges::find(options, text ? lower_case(trimmed(*text)) : "");
  if (chosen != options.end()) return value.emplace<std::string>(*chosen);
  refuse_parameter(key, fmt::format("\"{}\"", fmt::join(options, "\" or \"")), value);
}

std::vector<double> ParameterTable::numbers(const std::string& key,
                                            const std::vector<double>& fallback, Bounds bounds,
                                            std::string_view help) {
  const Parameter& value = declare(key, fallback, help);
  const auto* list = std::get_if<std::vector<double>>(&value);
  if (list && list->size() == fallback.size() && are_within(*list, bounds)) return *list;
  refuse_parameter(key, fmt::format("a list of {} numbers {}", fallback.size(), show(bounds)),
                   value);
}

Bounds ParameterTable::interval(const std::string& key, Bounds fallback, Bounds bounds,
                                std::string_view help) {
  Parameter& value = declare(key, std::vector{fallback.low, fallback.high}, help);
  const Parameter written = value;
  if (const auto* pinned = std::get_if<double>(&written)) value = std::vector{*pinned, *pinned};
  const auto* ends = std::get_if<std::vector<double>>(&value);
  if (ends && ends->size() == 2 && are_within(*ends, bounds) && ends->front() <= ends->back()) {
    return {ends->front(), ends->back()};
  }
  refuse_parameter(key, "a number or [low, high], " + show(bounds), written);
}

void ParameterTable::refuse_unknown_keys(std::vector<std::string> further_keys) const {
  std::vector<std::string> keys = std::move(further_keys);
  for (const TaskParameter& parameter : declared_) keys.push_back(parameter.key);
  for (const auto& entry : given_) {
    const std::string& key = entry.first;
    if (std::find(keys.begin(), keys.end(), key) != keys.end()) continue;
    const auto meant = nearest(lower_case(key), keys);
    throw KeyError({"env." + key}, fmt::format("unknown key 'env.{}'; {}", key,
                                               meant ? "did you mean 'env." + *meant + "'?"
                                                     : "'alula config TASK' lists a task's keys"));
  }
}

}  // namespace alula
