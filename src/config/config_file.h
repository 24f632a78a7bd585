#pragma once

#include <map>
#include <string>
#include <string_view>

#include "alula/config.h"
#include "core/key_error.h"

namespace alula {

/// A Config that remembers its lines, for errors that show only once it is resolved.
struct ConfigFile {
  Config config;
  std::string source;
  std::map<std::string, int> lines;  // by key; a task parameter is "env.NAME"

  /// Checks each key alone. Relative paths in the file count from its folder, and may have
  /// the backslashes of Windows.
  static ConfigFile load(const std::string& path);

  /// With the line of the first key at fault that the file sets, unless it has a place already.
  KeyError locate(const KeyError& error) const;
};

/// As Config::load, from text that Config::to_toml wrote. Paths in it stay as they are.
Config parse_config(std::string_view text, const std::string& source);

}  // namespace alula
