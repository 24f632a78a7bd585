#include "sweep/plan.h"

#include <fmt/format.h>

#include <set>

#include "config/keys.h"
#include "config/settings.h"
#include "tasks/registry.h"

namespace alula::sweep {
namespace {

Keys with_defaults(const Keys& stored) {
  Config config;
  for (const auto& [key, value] : stored) config.set(key, value);
  const bool is_built_in = find_task(config.task.value_or("")) != nullptr;
  return keys_of(is_built_in ? config.resolved() : resolve_for_own_env(config));
}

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
    std::string text = setting.name;
    for (const auto& [key, value] : keys_of(setting.config)) {
      text += fmt::format("\n{}={}", key, value);
    }
    texts.insert(std::move(text));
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

std::string describe_difference(const Keys& there, const Keys& here) {
  if (there == here) return "";
  const Keys full = with_defaults(there);
  std::vector<std::string> keys = {"task", "algorithm"};  // other differences follow from these
  for (const Keys* side : {&here, &full}) {
    for (const auto& [key, value] : *side) keys.push_back(key);
  }
  for (const std::string& key : keys) {
    if (value_in(full, key) == value_in(here, key)) continue;
    return fmt::format("{} is {} there and {} here", in_quotes(key), value_in(full, key),
                       value_in(here, key));
  }
  return "";
}

}  // namespace alula::sweep
