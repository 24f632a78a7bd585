#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "alula/trainer.h"

namespace alula {

/// The values are as in JSON; null for a key that follows another.
struct SettingChange {
  std::int64_t step;
  std::string key;
  std::string from;
  std::string to;

  bool operator==(const SettingChange&) const = default;
};

/// Throws ConfigError, naming it, if `changes` has a new value for a key that cannot change.
/// Returns the configuration with them, but without their `env`.
Config changed_config(const Config& config, const Config& changes);

/// With all of its state.
void move_to_device(Trainer& trainer, const std::string& device);

/// Makes the trainer go on with those keys, and on `env` if there is one. If it throws, nothing but
/// the device has changed.
void change_settings(Trainer& trainer, const Config& changes, std::unique_ptr<Env> env);

std::string json_or_null(const std::optional<Parameter>& value);

/// For a checkpoint's metadata. The parser returns nothing for any other text.
std::string pack_changes(const std::vector<SettingChange>& changes);
std::optional<std::vector<SettingChange>> parse_changes(std::string_view text);

/// One JSON object on each line.
std::string to_lines(const std::vector<SettingChange>& changes);

}  // namespace alula
