#include "sweep/plan.h"

#include <fmt/format.h>

#include <set>

#include "config/keys.h"
#include "config/layers.h"
#include "config/settings.h"
#include "io/checksum.h"
#include "tasks/registry.h"

namespace alula::sweep {
namespace {

std::string value_in(const Keys& keys, const std::string& key) {
  const auto found = keys.find(key);
  return found == keys.end() ? "unset" : found->second;
}

}  // namespace

std::int64_t Plan::seed_of(int trial) const {
  return setting_of(trial).config.seed.value_or(0) + trial / static_cast<int>(settings.size());
}

Config Plan::config_of(int trial) const {
  Config config = setting_of(trial).config;
  config.seed = seed_of(trial);
  return config;
}

std::string Plan::folder_of(int trial) const {
  return fmt::format("{}/seed-{}", folder_of(setting_of(trial)), seed_of(trial));
}

std::string Plan::folder_of(const Setting& setting) const {
  return setting.name.empty() ? folder : fmt::format("{}/{}", folder, setting.name);
}

bool Plan::mixes_tasks() const {
  std::map<std::string, const Config*> first_with;
  for (const Setting& setting : settings) {
    Point asked = setting.point;
    std::erase_if(asked, [](const Choice& choice) { return !choice.key.starts_with("env."); });
    const Config& first = *first_with.emplace(describe(asked), &setting.config).first->second;
    if (first.task != setting.config.task || first.env != setting.config.env) return true;
  }
  return false;
}

std::string Plan::settings_hash() const {
  std::set<std::string> texts;
  for (const Setting& setting : settings) {
    texts.insert(fmt::format("{} {}", setting.name, hash_of(setting.config)));
  }
  std::string all;
  for (const std::string& text : texts) all += text + "\n";
  return short_hash(all);
}

Keys keys_of(const Config& resolved) {
  Keys keys;
  for (const Key& key : all_keys()) {
    const std::optional<Value> value = key.get(resolved);
    if (value && key.name != "seed" && key.name != "threads") {
      keys.emplace(key.name, to_toml(*value));
    }
  }
  for (const auto& [name, value] : resolved.env) keys.emplace("env." + name, to_typed_toml(value));
  return keys;
}

std::uint64_t hash_of(const Config& resolved) {
  Xxh64 hash;
  for (const auto& [key, value] : keys_of(resolved)) hash.add(fmt::format("{}={}\n", key, value));
  return hash.value();
}

Config config_from(const Keys& keys, const Config& changes) {
  Config config;
  for (const auto& [key, value] : keys) config.set(key, value);
  config = lay_over(config, changes);
  config.preset = false;
  return find_task(config.task.value_or("")) ? config.resolved() : resolve_for_own_env(config);
}

std::string describe_difference(const Config& there_config, const Config& here_config) {
  const Keys there = keys_of(there_config);
  const Keys here = keys_of(here_config);
  std::vector<std::string> keys = {"task", "algorithm"};  // other differences follow from these
  for (const Keys* side : {&here, &there}) {
    for (const auto& [key, value] : *side) keys.push_back(key);
  }
  for (const std::string& key : keys) {
    if (value_in(there, key) == value_in(here, key)) continue;
    return fmt::format("{} is {} there and {} here", in_quotes(key), value_in(there, key),
                       value_in(here, key));
  }
  return "";
}

}  // namespace alula::sweep
