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

// False for NaN too.
bool contains(Bounds bounds, double value) { return value >= bounds.low && value <= bounds.high; }

bool is_list(const Parameter& value, std::size_t size, Bounds bounds) {
  const auto* list = std::get_if<std::vector<double>>(&value);
  return list != nullptr && list->size() == size &&
         std::all_of(list->begin(), list->end(), [&](double x) { return contains(bounds, x); });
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

Parameter ParameterTable::lookup(const std::string& key, Parameter fallback) const {
  const auto found = given_.find(key);
  return found == given_.end() ? std::move(fallback) : as_floats(found->second);
}

double ParameterTable::number(const std::string& key, double fallback, Bounds bounds,
                              std::string_view help) {
  const Parameter value = lookup(key, fallback);
  const auto* number = std::get_if<double>(&value);
  if (number == nullptr || !contains(bounds, *number)) {
    refuse_parameter(key, "a number " + show(bounds), value);
  }
  declared_.push_back({key, value, std::string(help)});
  return *number;
}

int ParameterTable::integer(const std::string& key, int fallback, Bounds bounds,
                            std::string_view help) {
  const Parameter value = lookup(key, static_cast<double>(fallback));
  const auto* number = std::get_if<double>(&value);
  if (number == nullptr || !contains(bounds, *number) || *number != std::floor(*number)) {
    refuse_parameter(key, "a whole number " + show(bounds), value);
  }
  declared_.push_back({key, value, std::string(help)});
  return static_cast<int>(*number);
}

std::string ParameterTable::choice(const std::string& key, const std::vector<std::string>& options,
                                   std::string_view help) {
  const Parameter value = lookup(key, options.front());
  const auto* text = std::get_if<std::string>(&value);
  std::string chosen = text != nullptr ? lower_case(trimmed(*text)) : "";
  if (std::ranges::find(options, chosen) == options.end()) {
    refuse_parameter(key, fmt::format("\"{}\"", fmt::join(options, "\" or \"")), value);
  }
  declared_.push_back({key, chosen, std::string(help)});
  return chosen;
}

std::vector<double> ParameterTable::numbers(const std::string& key,
                                            const std::vector<double>& fallback, Bounds bounds,
                                            std::string_view help) {
  const Parameter value = lookup(key, fallback);
  if (!is_list(value, fallback.size(), bounds)) {
    refuse_parameter(key, fmt::format("a list of {} numbers {}", fallback.size(), show(bounds)),
                     value);
  }
  declared_.push_back({key, value, std::string(help)});
  return std::get<std::vector<double>>(value);
}

Bounds ParameterTable::interval(const std::string& key, Bounds fallback, Bounds bounds,
                                std::string_view help) {
  const Parameter written = lookup(key, std::vector{fallback.low, fallback.high});
  const auto* pinned = std::get_if<double>(&written);
  const Parameter value = pinned != nullptr ? Parameter(std::vector{*pinned, *pinned}) : written;
  const auto* ends = std::get_if<std::vector<double>>(&value);
  if (ends == nullptr || !is_list(value, 2, bounds) || ends->front() > ends->back()) {
    refuse_parameter(key, "a number or [low, high], " + show(bounds), written);
  }
  declared_.push_back({key, value, std::string(help)});
  return {ends->front(), ends->back()};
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
