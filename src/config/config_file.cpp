#include "config/config_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "alula/errors.h"
#include "config/assign.h"
#include "config/task_schema.h"
#include "formats/plain_text.h"
#include "formats/toml_text.h"

namespace alula {
namespace {

/// A whole number that was written with a point is judged by its spelling.
Value as_written(const TomlEntry& entry, std::string_view bytes) {
  const Key* key = find_key(entry.key);
  if (!key || key->type != KeyType::kInteger || !std::holds_alternative<double>(entry.value)) {
    return entry.value;
  }
  const std::string text = to_plain_text(bytes, "");
  std::string_view line = line_of(text, entry.line);
  line.remove_prefix(line.find('=') + 1);
  return std::string(trimmed(line.substr(0, line.find('#'))));
}

ConfigFile parse_file(std::string_view bytes, const std::string& source) {
  std::vector<TomlEntry> entries = parse_toml(bytes, source);
  // The algorithm goes first, so that a misspelt key gets a suggestion from among its keys.
  std::stable_partition(entries.begin(), entries.end(),
                        [](const auto& entry) { return entry.key == "algorithm"; });
  ConfigFile file{.config = {}, .source = source, .lines = {}};
  for (const TomlEntry& entry : entries) {
    try {
      set_value(file.config, entry.key, as_written(entry, bytes));
    } catch (const ConfigError& error) {
      throw KeyError({entry.key}, error.what(), fmt::format("{}:{}", source, entry.line));
    }
    file.lines[entry.key] = entry.line;
  }
  if (find_schema(file.config.task.value_or(""))) {
    for (auto& entry : file.config.env) entry.second = as_floats(entry.second);
  }
  return file;
}

Config with_own_keys_only(const ConfigFile& file) {
  try {
    if (file.config.algorithm) require_keys_of(*file.config.algorithm, file.config);
  } catch (const KeyError& error) {
    throw file.locate(error);
  }
  return file.config;
}

void count_paths_from(const std::filesystem::path& folder, ConfigFile& file) {
  const auto rebase = [&](const std::string& key, std::string& path) {
    std::error_code ignored;
    const bool is_as_meant = std::filesystem::exists(folder / path, ignored);
    // To TOML, "runs\teacher" holds a tab.
    if (!is_as_meant && path.find_first_of("\b\t\n\f\r") != std::string::npos) {
      throw file.locate(KeyError(
          {key}, fmt::format("'{}' has a backslash that double quotes make an escape; write the "
                             "path with forward slashes",
                             key)));
    }
    if (!is_as_meant) std::ranges::replace(path, '\\', '/');
    if (!path.empty()) path = (folder / path).string();
  };
  Config& config = file.config;
  if (config.initial_policy) rebase("initial_policy", *config.initial_policy);
  if (config.teacher) rebase("teacher", *config.teacher);
  for (auto& [key, value] : config.env) {
    auto* text = std::get_if<std::string>(&value);
    if (is_file_key(key) && text && lower_case(*text).ends_with(".toml")) {
      rebase("env." + key, *text);
    }
  }
}

}  // namespace

ConfigFile ConfigFile::load(const std::string& path) {
  ConfigFile file = parse_file(read_toml_file(path), path);
  count_paths_from(std::filesystem::path(path).parent_path(), file);
  return file;
}

KeyError ConfigFile::locate(const KeyError& error) const {
  for (const std::string& key : error.keys) {
    if (!error.place.empty() || !lines.contains(key)) continue;
    return {error.keys, error.what(), fmt::format("{}:{}", source, lines.at(key))};
  }
  return error;
}

Config Config::load(const std::string& path) { return with_own_keys_only(ConfigFile::load(path)); }

Config parse_config(std::string_view text, const std::string& source) {
  return with_own_keys_only(parse_file(text, source));
}

}  // namespace alula
