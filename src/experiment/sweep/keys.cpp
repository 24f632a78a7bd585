#include "experiment/sweep/keys.h"

#include <fmt/format.h>

#include <sstream>

#include "config/keys.h"
#include "config/layers.h"
#include "config/settings.h"
#include "tasks/registry.h"

namespace alula::sweep {

Keys keys_of(const Config& config) {
  Keys keys;
  for (const Key& key : all_keys()) {
    const std::optional<Value> value = key.get(config);
    if (value && key.name != "seed" && key.name != "threads") {
      keys.emplace(key.name, to_toml(*value));
    }
  }
  for (const auto& [name, value] : config.env) keys.emplace("env." + name, to_typed_toml(value));
  return keys;
}

std::string pack(const Keys& keys) {
  std::string text;
  for (const auto& [key, value] : keys) text += fmt::format("{1}{0}{2}{0}", '\0', key, value);
  return text;
}

Keys unpack(const std::string& text) {
  Keys keys;
  std::istringstream stream(text);
  for (std::string key; std::getline(stream, key, '\0');) std::getline(stream, keys[key], '\0');
  return keys;
}

Config config_from(const Keys& keys, const Config& changes) {
  Config config;
  for (const auto& [key, value] : keys) config.set(key, value);
  config = lay_over(config, changes);
  config.preset = false;
  return find_task(config.task.value_or("")) ? config.resolved() : resolve_for_own_env(config);
}

std::string describe_difference(const Keys& there, const Keys& here) {
  std::vector<std::string> names = {"task", "algorithm"};  // other differences follow from these
  for (const Keys* side : {&here, &there}) {
    for (const auto& [name, value] : *side) names.push_back(name);
  }
  for (const std::string& name : names) {
    const auto in = [&name](const Keys& side) {
      return side.contains(name) ? side.at(name) : "unset";
    };
    if (in(there) == in(here)) continue;
    return fmt::format("{} is {} there and {} here", in_quotes(name), in(there), in(here));
  }
  return "";
}

}  // namespace alula::sweep
