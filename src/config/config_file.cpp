#include "config/config_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "alula/errors.h"
#include "config/assign.h"
#include "io/plain_text.h"
#include "io/toml_text.h"
#include "tasks/registry.h"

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
      throw ConfigError(fmt::format("{}:{}: {}", source, entry.line, error.what()));
    }
    file.lines[entry.key] = entry.line;
  }
  if (find_task(file.config.task.value_or(""))) {
    for (auto& entry : file.config.env) entry.second = as_floats(entry.second);
  }
  return file;
}

Config with_own_keys_only(const ConfigFile& file) {
  try {
    if (file.config.algorithm) require_keys_of(*file.config.algorithm, file.config);
  } catch (const ConfigError& error) {
    throw ConfigError(file.locate(error.what()));
  }
  return file.config;
}

void count_paths_from(const std::filesystem::path& folder, Config& config) {
  const auto rebase = [&](std::string& path) {
    if (!path.empty()) path = (folder / path).string();
  };
  if (config.initial_policy) rebase(*config.initial_policy);
  if (config.teacher) rebase(*config.teacher);
  for (auto& [key, value] : config.env) {
    auto* text = std::get_if<std::string>(&value);
    if (key == "airframe" && text && lower_case(*text).ends_with(".toml")) rebase(*text);
  }
}

/// Where `word` stands in `text` as a name of its own, not as part of a longer one.
std::size_t find_name(std::string_view text, std::string_view word) {
  for (std::size_t at = text.find(word); at != std::string_view::npos;
       at = text.find(word, at + 1)) {
    if (text.substr(at + word.size()).find_first_of("' :,;") == 0) return at;
  }
  return std::string_view::npos;
}

}  // namespace

ConfigFile ConfigFile::load(const std::string& path) {
  ConfigFile file = parse_file(read_toml_file(path), path);
  count_paths_from(std::filesystem::path(path).parent_path(), file.config);
  return file;
}

std::string ConfigFile::locate(const std::string& message) const {
  // What follows a semicolon is advice, and may name keys that are not at fault.
  const std::string_view fault = std::string_view(message).substr(0, message.find(';'));
  if (fault.starts_with("unknown task") && lines.contains("task")) {
    return fmt::format("{}:{}: {}", source, lines.at("task"), message);
  }
  std::size_t first = std::string_view::npos;
  int first_line = 0;
  for (const auto& [key, line] : lines) {
    const std::size_t at = key.starts_with("env.") ? std::min(find_name(fault, key),
                                                              find_name(fault, "'" + key.substr(4)))
                                                   : fault.find("'" + key + "'");
    if (at < first) {
      first = at;
      first_line = line;
    }
  }
  return first_line == 0 ? message : fmt::format("{}:{}: {}", source, first_line, message);
}

Config Config::load(const std::string& path) { return with_own_keys_only(ConfigFile::load(path)); }

Config parse_config(std::string_view text, const std::string& source) {
  return with_own_keys_only(parse_file(text, source));
}

}  // namespace alula
