#include "sweep/folder.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <set>

#include "alula/errors.h"
#include "train/run_folder.h"

namespace alula::sweep {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

constexpr const char* kFormat = "alula-sweep";
constexpr int kFormatVersion = 1;

using Names = std::set<std::string>;

struct Manifest {
  std::map<std::string, Keys> settings;  // by name
  std::optional<Names> given;            // the keys that the user set; not in the first release's
};

Names given_keys(const Plan& plan) {
  Names names;
  for (const Setting& setting : plan.settings) {
    for (const auto& entry : keys_of(setting.given)) names.insert(entry.first);
  }
  return names;
}

/// What all settings share is written once.
std::string manifest_text(const Plan& plan) {
  std::map<std::string, Keys> settings;
  for (const Setting& setting : plan.settings) settings[setting.name] = keys_of(setting.config);
  Keys common = settings.begin()->second;
  for (const auto& setting : settings) {
    std::erase_if(common, [&setting](const auto& entry) {
      const auto found = setting.second.find(entry.first);
      return found == setting.second.end() || found->second != entry.second;
    });
  }
  for (auto& [name, keys] : settings) {
    for (const auto& entry : common) keys.erase(entry.first);
  }
  Json json;
  json["format"] = kFormat;
  json["format_version"] = kFormatVersion;
  json["common"] = common;
  json["given"] = given_keys(plan);
  json["settings"] = settings;
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

Manifest read_manifest(const std::string& path) {
  try {
    const Json json = Json::parse(read_file(path));
    if (!json.contains("format") || json.at("format") != kFormat) {
      throw FileError(fmt::format("{} is not the manifest of a sweep; choose another --out", path));
    }
    if (const auto version = json.at("format_version").get<double>(); version > kFormatVersion) {
      throw FileError(fmt::format("{} has format version {}, and this release reads up to {}", path,
                                  version, kFormatVersion));
    }
    Manifest manifest;
    json.at("settings").get_to(manifest.settings);
    if (json.contains("given")) manifest.given = json.at("given").get<Names>();
    const auto common = json.at("common").get<Keys>();
    for (auto& [name, keys] : manifest.settings) keys.insert(common.begin(), common.end());
    return manifest;
  } catch (const Json::exception&) {
    throw FileError(fmt::format("{} is damaged; restore it, or choose another --out", path));
  }
}

std::string grid_difference(const Manifest& there, const Plan& plan) {
  Names here;
  for (const Setting& setting : plan.settings) here.insert(setting.name);
  if (there.settings.contains("") != here.contains("")) {
    return here.contains("") ? "it has a grid" : "it has no grid";
  }
  for (const auto& [name, keys] : there.settings) {
    if (!here.contains(name)) return fmt::format("its grid has {}", in_quotes(name));
  }
  for (const std::string& name : here) {
    if (!there.settings.contains(name)) return fmt::format("its grid lacks {}", in_quotes(name));
  }
  return "";
}

/// Lets the stored settings stand in for the preset, and returns how the user's then differ from
/// them, if at all. The plan's remark says how the preset's did.
std::string adopt(const Manifest& there, Plan& plan) {
  std::string difference = grid_difference(there, plan);
  // To leave out a key that was given before is to ask for another value.
  const bool lacks_none = std::ranges::includes(given_keys(plan), there.given.value_or(Names()));
  for (Setting& setting : plan.settings) {
    if (!difference.empty()) break;
    const Keys& keys = there.settings.at(setting.name);
    if (keys == keys_of(setting.config)) continue;
    const Config stored = config_from(keys);
    difference = describe_difference(stored, setting.config);
    const bool is_same_preset =
        stored.task == setting.config.task && stored.algorithm == setting.config.algorithm;
    if (difference.empty() || !setting.given.preset.value_or(true) || !lacks_none ||
        !is_same_preset) {
      continue;
    }
    plan.remark = fmt::format("{} keeps the settings that it stored, not today's preset: {}",
                              plan.folder, difference);
    const std::optional<int> threads = setting.config.threads;
    setting.config = config_from(keys, setting.given);
    setting.config.threads = threads;
    difference = describe_difference(stored, setting.config);
  }
  return difference;
}

void require_free(const Plan& plan) {
  std::error_code ignored;
  if (!is_present(plan.folder)) return;
  if (!fs::is_directory(plan.folder, ignored)) {
    throw ConfigError(fmt::format("{} is a file; name a folder for the sweep", plan.folder));
  }
  if (holds_run(plan.folder)) {
    throw ConfigError(fmt::format("{} holds a run; choose another --out", plan.folder));
  }
  const auto refuse_if_present = [&plan](const std::string& path) {
    // A sweep that has just begun there writes its manifest first.
    if (!is_present(path) || is_present(path_in(plan.folder, kManifestFile))) return;
    throw ConfigError(
        fmt::format("{} exists, and is not part of a sweep with a {}; choose another "
                    "--out",
                    path, kManifestFile));
  };
  refuse_if_present(path_in(plan.folder, kSummaryFile));
  for (int trial = 0; trial < plan.trials(); ++trial) refuse_if_present(plan.folder_of(trial));
}

}  // namespace

void find_earlier_folder(Plan& plan) {
  if (is_present(plan.folder)) return;
  const std::string stem = plan.folder.substr(0, plan.folder.rfind('-') + 1);
  Names folders;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(fs::path(stem).parent_path(), ignored)) {
    if (entry.path().string().starts_with(stem)) folders.insert(entry.path().string());
  }
  for (const std::string& folder : folders) {
    Plan earlier = plan;
    earlier.folder = folder;
    earlier.remark.clear();
    try {
      const Manifest there = read_manifest(path_in(folder, kManifestFile));
      if (!adopt(there, earlier).empty()) continue;
      if (there.given || earlier.remark.empty()) {
        plan = earlier;
        return;
      }
      // It does not say whether its other values came from a preset or from the user.
      plan.remark =
          fmt::format("This may be {0} with a newer preset; --out {0} goes on with that", folder);
    } catch (const Error&) {
      continue;  // no sweep that this one could go on with
    }
  }
}

void adopt_stored_settings(Plan& plan) {
  const std::string path = path_in(plan.folder, kManifestFile);
  if (!is_present(path)) return;
  std::string difference;
  try {
    difference = adopt(read_manifest(path), plan);
  } catch (const ConfigError& error) {
    throw FileError(fmt::format("{}: {}", path, error.what()));
  }
  if (difference.empty()) return;
  throw ConfigError(fmt::format("{} holds a sweep with other settings: {}; choose another --out",
                                plan.folder, difference));
}

void check_folder(const Plan& plan) {
  if (!is_present(path_in(plan.folder, kManifestFile))) return require_free(plan);
  Plan strict = plan;  // another sweep may have begun there since the plan was made
  for (Setting& setting : strict.settings) setting.given.preset = false;
  adopt_stored_settings(strict);
}

OpenFolder open_folder(const Plan& plan) {
  create_folder(plan.folder);
  OpenFolder folder(plan.folder);
  if (!folder.try_lock()) {
    throw ConfigError(fmt::format("{} is in use by a sweep that is still going", plan.folder));
  }
  check_folder(plan);
  const std::string path = path_in(plan.folder, kManifestFile);
  folder.remove_temporaries_of(kManifestFile);
  folder.remove_temporaries_of(kSummaryFile);
  if (!is_present(path)) write_file(folder.file(kManifestFile), manifest_text(plan));
  return folder;
}

std::optional<double> read_score(const Plan& plan, int trial) {
  const std::string path = path_in(plan.folder_of(trial), kScoreFile);
  if (!is_present(path)) return std::nullopt;
  // The trial's checkpoint gives a damaged one back.
  try {
    const Json json = Json::parse(read_file(path));
    if (json.at("episodes") != plan.episodes) return std::nullopt;
    return json.at("mean_return").get<double>();
  } catch (const Json::exception&) {
    return std::nullopt;
  } catch (const FileError&) {
    return std::nullopt;
  }
}

void write_score(const Plan& plan, int trial, const OpenFolder& folder, double mean_return) {
  Json json;
  json["episodes"] = plan.episodes;
  json["mean_return"] = mean_return;
  json["steps"] = plan.setting_of(trial).config.steps.value_or(0);
  folder.remove_temporaries_of(kScoreFile);
  write_file(folder.file(kScoreFile), json.dump() + "\n", Durability::kCached);
}

}  // namespace alula::sweep
