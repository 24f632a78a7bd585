#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "alula/parameters.h"

namespace alula {

/// The settings of a run. config_keys.h lists the members; one left unset takes its value from the
/// task's preset, or else from the defaults.
struct Config {
#define ALULA_KEY(type, name, used_by, fallback, allowed, help) std::optional<type> name{};
#include "alula/config_keys.h"
#undef ALULA_KEY

  /// The task's parameters.
  Parameters env{};

  /// Reads a TOML file. Throws FileError or ConfigError, with the line.
  static Config load(const std::string& path);

  /// Sets a key from text as `--set` does: `set("actor_hidden", "[32, 32]")`, `set("env.g", "9")`.
  void set(std::string_view key, std::string_view value);

  /// With defaults and the preset filled in, and everything checked. Throws ConfigError.
  Config resolved() const;

  /// The keys that are set, as commented TOML that `load` reads back exactly.
  std::string to_toml() const;

  bool operator==(const Config& other) const = default;
};

}  // namespace alula
