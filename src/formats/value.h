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
using Value = Parameter;

/// With integers as doubles, which is how keys' checks and built-in tasks take them.
Value as_floats(Value value);

/// What TOML and JSON write differently.
struct Notation {
  std::string (*number)(double);
  std::string (*text)(std::string_view);
  std::string_view separator;
};

std::string to_text(const Value& value, const Notation& notation);

/// The value as TOML that reads back exactly, but that a whole float reads back as an integer.
std::string to_toml(const Value& value);

/// As `to_toml`, but a float reads back as a float.
std::string to_typed_toml(const Value& value);

/// Adds ".0" to the text of a float that would read as an integer.
std::string marked_as_float(std::string number);

/// A decimal number that fills all of `text` but for spaces, whatever the locale.
std::optional<Value> parse_number(std::string_view text);

/// With each text that is a number replaced by that number, as a double.
Parameters with_numbers_unquoted(Parameters parameters);

/// Users' text for a message: in quotes, shortened, and without control characters.
std::string in_quotes(std::string_view text);

std::string lower_case(std::string_view text);
std::string_view trimmed(std::string_view text);

}  // namespace alula
