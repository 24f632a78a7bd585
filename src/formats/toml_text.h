#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "alula/parameters.h"
#include "formats/value.h"

namespace alula {

/// One value of a TOML document. Tables, and arrays of anything but numbers, are flattened with
/// dots: `rotors.0.position`.
struct TomlEntry {
  std::string key;
  Value value;
  int line = 0;
};

/// The entries in the order of their lines. Throws ConfigError that starts "source:line: ".
std::vector<TomlEntry> parse_toml(std::string_view bytes, const std::string& source);

/// What follows the = of `--set`: a TOML value if it is one, and otherwise the text itself.
Value parse_value(std::string_view text);

/// Any TOML file, flattened. Throws FileError or ConfigError, with the line.
Parameters load_parameters(const std::string& path);

}  // namespace alula
