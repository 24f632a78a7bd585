#include "sweep_plan.h"

#include <fmt/format.h>

#include <algorithm>

#include "alula/errors.h"
#include "setup.h"
#include "sweep/folder.h"

namespace alula::cli {
namespace {

constexpr std::int64_t kMostTrials = 1'000'000;

/// Whether --set, or the key's own option, gives it a value.
bool is_given(const std::string& key, const Arguments& arguments) {
  if (key == "algorithm" && arguments.has("--algo")) return true;
  if ((key == "steps" || key == "threads") && arguments.has("--" + key)) return true;
  return std::ranges::any_of(arguments.all("--set"), [&key](std::string_view setting) {
    return trimmed(setting.substr(0, setting.find('='))) == key;
  });
}

/// What `alula train` would use with the point's choices as further --set options.
void resolve_setting(sweep::Setting& setting, const Arguments& arguments, const Hooks& hooks) {
  const sweep::Point& point = setting.point;
  std::map<std::string, std::vector<std::string>> given;
  for (const Option& option : config_options()) given[option.name] = arguments.all(option.name);
  for (const sweep::Choice& choice : point) {
    given["--set"].push_back(choice.key + "=" + choice.text);
  }
  try {
    Config& config = setting.config;
    config = resolve_config(Arguments(std::move(given)), hooks, &setting.given).config;
    // Side by side, whole trials use the cores better than one trial's threads do.
    if (config.threads == 0 && !is_given("threads", arguments)) config.threads = 1;
  } catch (const ConfigError& error) {
    throw ConfigError(about(point, error.what()));
  } catch (const FileError& error) {
    throw FileError(about(point, error.what()));
  }
}

std::vector<sweep::Setting> resolve_points(const std::vector<sweep::Point>& points,
                                           const Arguments& arguments, const Hooks& hooks) {
  for (const sweep::Choice& choice : points.front()) {
    if (!is_given(choice.key, arguments)) continue;
    throw ConfigError(fmt::format("{} is in the grid, and also set by another option; drop one",
                                  in_quotes(choice.key)));
  }
  const std::vector<std::string> names = sweep::folder_names(points);
  std::vector<sweep::Setting> settings;
  std::map<std::uint64_t, std::size_t> seen;
  settings.reserve(points.size());
  for (std::size_t i = 0; i < points.size(); ++i) {
    settings.push_back({points[i], names[i], {}, {}});
    resolve_setting(settings.back(), arguments, hooks);
    const auto [earlier, is_new] = seen.emplace(sweep::hash_of(settings.back().config), i);
    if (is_new) continue;
    throw ConfigError(fmt::format("the grid has one setting twice: {} and {}",
                                  describe(points[earlier->second]), describe(points[i])));
  }
  return settings;
}

std::string choose_folder(const Arguments& arguments, const sweep::Plan& plan) {
  if (!arguments.has("--out")) {
    // Not the time, as for a run: the same command must find the same folder.
    constexpr std::size_t kLongestTask = 64;
    std::string task = plan.settings.front().config.task.value_or("");
    const auto is_other = [&task](const auto& setting) { return setting.config.task != task; };
    if (std::ranges::any_of(plan.settings, is_other)) task = "tasks";
    return fmt::format("runs/{}-sweep-{}", sweep::safe_name(task.substr(0, kLongestTask)),
                       plan.settings_hash());
  }
  std::string folder = arguments.text("--out");
  if (folder.empty()) {
    throw ConfigError("--out is empty; name a folder, or leave it out for one under runs/");
  }
  while (folder.size() > 1 && folder.ends_with('/')) folder.pop_back();
  return folder;
}

}  // namespace

std::vector<Option> plan_options() {
  std::vector<Option> options = config_options();
  for (Option& option : options) {
    if (option.name == "--seed") option.help = "The first seed";
    if (option.name == "--threads") option.help = "Threads for each trial; 1 by default";
  }
  options.insert(
      options.end(),
      {{"--seeds", "N", "Trials of each setting, counting up from --seed", true},
       {"--grid", "KEY=V1,V2", "Values to try, with all those of other keys; may be repeated"},
       {"--episodes", "N",
        fmt::format("Episodes that score a trial; {} by default", kDefaultEpisodes)},
       {"--out", "DIR", "The sweep's folder; runs/TASK-sweep-HASH by default"}});
  return options;
}

sweep::Plan make_plan(const Arguments& arguments, const Hooks& hooks) {
  sweep::Plan plan;
  plan.seeds = static_cast<int>(arguments.integer("--seeds", 1, kMostTrials).value_or(1));
  plan.episodes = static_cast<int>(
      arguments.integer("--episodes", 1, kMostEpisodes).value_or(kDefaultEpisodes));
  const std::vector<sweep::Point> points = sweep::grid_points(arguments.all("--grid"));
  if (plan.seeds * static_cast<std::int64_t>(points.size()) > kMostTrials) {
    throw ConfigError(fmt::format("{} settings with {} seeds are more than {} trials",
                                  points.size(), plan.seeds, kMostTrials));
  }
  plan.settings = resolve_points(points, arguments, hooks);
  if (plan.seed_of(0) > INT64_MAX - (plan.seeds - 1)) {
    throw ConfigError("the last seed would be too large; lower --seed");
  }
  plan.folder = choose_folder(arguments, plan);
  if (!arguments.has("--out")) sweep::find_earlier_folder(plan);
  sweep::adopt_stored_settings(plan);
  return plan;
}

std::string about(const sweep::Point& point, const std::string& message) {
  return point.empty() ? message : fmt::format("with {}: {}", describe(point), message);
}

}  // namespace alula::cli
