#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <variant>
#include <vector>

namespace alula {

/// The value of a task parameter, in the type that it was given in. A list that mixes integers and
/// floats is one of floats.
using Parameter = std::variant<bool, std::int64_t, double, std::string, std::vector<std::int64_t>,
                               std::vector<double>>;

/// A number, or a list of numbers, whether written as `10` or `10.0`. Else they throw ConfigError.
double as_number(const Parameter& value);
std::vector<double> as_numbers(const Parameter& value);

/// A task's parameters: the table `[env]`. Nested tables and arrays of tables are flattened with
/// dots, as in `airframe.rotors.0.position`.
using Parameters = std::map<std::string, Parameter>;

}  // namespace alula
