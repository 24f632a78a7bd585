#include "experiment/sweep/plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "alula/errors.h"
#include "config/assign.h"
#include "config/layers.h"
#include "experiment/setup.h"
#include "tasks/registry.h"

namespace alula::sweep {
namespace {

void require_range(std::string_view name, int value, int low, int high) {
  if (value >= low && value <= high) return;
  throw ConfigError(fmt::format("{} must be between {} and {}, not {}", name, low, high, value));
}

/// Not by the time, as for a run: the same command must find the same folder.
std::string default_folder(const std::vector<Setting>& settings, const std::string& all_keys) {
  constexpr std::size_t kLongestTask = 64;
  std::string task = settings.front().config.task.value_or("");
  const auto is_other = [&task](const Setting& setting) { return setting.config.task != task; };
  if (std::ranges::any_of(settings, is_other)) task = "tasks";
  return fmt::format("runs/{}-sweep-{}", safe_name(task.substr(0, kLongestTask)),
                     short_hash(all_keys));
}

}  // namespace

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

std::string Plan::folder_of(const Setting& setting, int index) const {
  return fmt::format("{}/{}{}seed-{}", folder, setting.name, setting.name.empty() ? "" : "/",
                     setting.config.seed.value_or(0) + index);
}

bool Plan::mixes_tasks() const {
  std::map<std::string, const Config*> first_with;
  for (const Setting& setting : settings) {
    Point asked = setting.point;
    std::erase_if(asked, [](const auto& each) { return !each.first.starts_with("env."); });
    const Config& first = *first_with.emplace(describe(asked), &setting.config).first->second;
    if (first.task != setting.config.task || first.env != setting.config.env) return true;
  }
  return false;
}

int count_trials(const SweepOptions& options) {
  require_range("seeds", options.seeds, 1, detail::kMostTrials);
  require_range("episodes", options.episodes, 1, detail::kMostEpisodes);
  require_range("jobs", options.jobs, 0, detail::kMostJobs);
  const int points = count_points(options.grid);
  if (options.seeds <= detail::kMostTrials / points) return options.seeds * points;
  throw ConfigError(fmt::format("{} settings with {} seeds are more than {} trials", points,
                                options.seeds, detail::kMostTrials));
}

Setting resolve_setting(const std::string& source, Config flags, Point point,
                        const detail::Hooks& hooks) {
  Setting setting{std::move(point)};
  try {
    for (const auto& [key, value] : setting.point) set_value(flags, key, value);
    setting.config = resolve_config(source, flags, hooks, &setting.given).config;
  } catch (const ConfigError& error) {
    throw ConfigError(about(setting.point, error.what()));
  } catch (const FileError& error) {
    throw FileError(about(setting.point, error.what()));
  }
  // Side by side, whole trials use the cores better than one trial's threads do.
  if (setting.config.threads == 0 && !flags.threads) setting.config.threads = 1;
  return setting;
}

Plan make_plan(const std::string& source, const Config& flags, const SweepOptions& options,
               const detail::Hooks& hooks) {
  Plan plan{{}, options.seeds, options.folder, ""};
  std::map<std::string, int> index_of;  // by the setting's keys
  for (const std::string& name : folder_names(options.grid)) {
    const auto index = static_cast<int>(plan.settings.size());
    Setting& setting = plan.settings.emplace_back(
        resolve_setting(source, flags, point_at(options.grid, index), hooks));
    setting.name = name;
    if (setting.config.seed > INT64_MAX - (plan.seeds - 1)) {
      throw ConfigError("the last seed would be too large; lower the first");
    }
    const auto [earlier, is_new] = index_of.emplace(pack(keys_of(setting.config)), index);
    if (is_new) continue;
    throw ConfigError(fmt::format("the grid has one setting twice: {} and {}",
                                  describe(plan.settings[earlier->second].point),
                                  describe(setting.point)));
  }
  while (plan.folder.size() > 1 && plan.folder.ends_with('/')) plan.folder.pop_back();
  if (plan.folder.empty()) {
    std::string all_keys;  // in an order that is not the grid's
    for (const auto& [keys, index] : index_of) all_keys += plan.settings[index].name + keys;
    plan.folder = default_folder(plan.settings, all_keys);
  }
  return plan;
}

}  // namespace alula::sweep
