#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "alula/parameters.h"

// Single values as JSON, whatever the locale. As in Python's json module, a number may also be NaN,
// Infinity or -Infinity. A parser returns nothing for any other text.

namespace alula {

/// `text` with U+FFFD for whatever is not UTF-8.
std::string valid_utf8(std::string_view text);

/// Writes valid_utf8(text).
std::string json_string(std::string_view text);
std::string json_strings(const std::vector<std::string>& texts);
std::string json_number(double value);
std::string json_parameter(const Parameter& value);

std::optional<std::vector<std::string>> parse_json_strings(std::string_view json);
std::optional<double> parse_json_number(std::string_view json);
std::optional<Parameter> parse_json_parameter(std::string_view json);

/// The number that an object of scalars has under `key`.
std::optional<double> parse_json_field(std::string_view json, const std::string& key);

}  // namespace alula
