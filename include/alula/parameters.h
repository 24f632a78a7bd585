#pragma once

#include <map>
#include <string>
#include <variant>
#include <vector>

namespace alula {

/// The value of a task parameter. Integers are held as doubles.
using Parameter = std::variant<double, bool, std::string, std::vector<double>>;

/// A task's parameters: the table `[env]`. Nested tables and arrays of tables are flattened with
/// dots, as in `airframe.rotors.0.position`.
using Parameters = std::map<std::string, Parameter>;

}  // namespace alula
