#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "alula/parameters.h"

namespace alula {

/// What a user can write after `key =`. Layer widths are held as a list of doubles.
using Value = std::variant<bool, std::int64_t, double, std::string, std::vector<double>>;

Parameter to_parameter(const Value& value);
Value from_parameter(const Parameter& parameter);

/// The value as TOML that reads back exactly.
std::string to_toml(const Value& value);

/// A decimal number that fills all of `text` but for spaces, whatever the locale.
std::optional<Value> parse_number(std::string_view text);

/// With each text that is a number replaced by that number.
Parameters with_numbers_unquoted(Parameters parameters);

/// Users' text for a message: in quotes, shortened, and without control characters.
std::string in_quotes(std::string_view text);

std::string lower_case(std::string_view text);
std::string_view trimmed(std::string_view text);

}  // namespace alula
