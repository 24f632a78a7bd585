#include "experiment/sweep/folder.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "alula/errors.h"
#include "experiment/json_files.h"
#include "formats/value.h"
#include "run/run_folder.h"

namespace alula::sweep {
namespace {

namespace fs = std::filesystem;
using Names = std::set<std::string>;

Manifest manifest_of(const Plan& plan) {
  Manifest manifest{{}, Names()};
  for (const Setting& setting : plan.settings) {
    manifest.settings[setting.name] = keys_of(setting.config);
    for (const auto& entry : keys_of(setting.given)) manifest.given->insert(entry.first);
  }
  return manifest;
}

std::string grid_difference(const Manifest& there, const Manifest& here) {
  if (there.settings.contains("") != here.settings.contains("")) {
    return there.settings.contains("") ? "it has no grid" : "it has a grid";
  }
  for (const auto& [name, keys] : there.settings) {
    if (!here.settings.contains(name)) return "its grid has " + in_quotes(name);
  }
  for (const auto& [name, keys] : here.settings) {
    if (!there.settings.contains(name)) return "its grid lacks " + in_quotes(name);
  }
  return "";
}

/// Lets the stored settings stand in for the preset, and returns how the user's then differ from
/// them, if at all. The plan's remark says how the preset's did.
std::string adopt(const Manifest& there, Plan& plan) {
  const Manifest here = manifest_of(plan);
  std::string difference = grid_difference(there, here);
  // To leave out a key that was given before is to ask for another value.
  const bool lacks_none = std::ranges::includes(*here.given, there.given.value_or(Names()));
  for (Setting& setting : plan.settings) {
    if (!difference.empty()) break;
    const Keys& keys = here.settings.at(setting.name);
    if (there.settings.at(setting.name) == keys) continue;
    const Keys stored = keys_of(config_from(there.settings.at(setting.name)));
    difference = describe_difference(stored, keys);
    const bool is_of_preset = lacks_none && setting.given.preset.value_or(true) &&
                              stored.at("task") == keys.at("task") &&
                              stored.at("algorithm") == keys.at("algorithm");
    if (difference.empty() || !is_of_preset) continue;
    plan.remark = fmt::format("{} keeps the settings that it stored, not today's preset: {}",
                              plan.folder, difference);
    Config given = setting.given;
    given.threads = setting.config.threads;
    // It may be an initial_policy's, which a release without that key did not take over.
    if (!there.settings.at(setting.name).contains("squash")) given.squash.reset();
    setting.config = config_from(stored, given);
    difference = describe_difference(stored, keys_of(setting.config));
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
    throw ConfigError(fmt::format("{} holds a run; choose another folder", plan.folder));
  }
  const auto refuse_if_present = [&plan](const std::string& path) {
    // A sweep that has just begun there writes its manifest first.
    if (!is_present(path) || is_present(path_in(plan.folder, kManifestFile))) return;
    throw ConfigError(
        fmt::format("{} exists, and is not part of a sweep with a {}; choose another folder", path,
                    kManifestFile));
  };
  refuse_if_present(path_in(plan.folder, kSummaryFile));
  for (const Setting& setting : plan.settings) {
    for (int i = 0; i < plan.seeds; ++i) refuse_if_present(plan.folder_of(setting, i));
  }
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
    Plan earlier{plan.settings, plan.seeds, folder, ""};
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

void check_folder(Plan& plan) {
  const std::string path = path_in(plan.folder, kManifestFile);
  if (!is_present(path)) return require_free(plan);
  std::string difference;
  try {
    difference = adopt(read_manifest(path), plan);
  } catch (const ConfigError& error) {
    throw FileError(fmt::format("{}: {}", path, error.what()));
  }
  if (difference.empty()) return;
  throw ConfigError(fmt::format("{} holds a sweep with other settings: {}; choose another folder",
                                plan.folder, difference));
}

OpenFolder open_folder(Plan& plan) {
  create_folder(plan.folder);
  OpenFolder folder(plan.folder);
  if (!folder.try_lock()) {
    throw ConfigError(fmt::format("{} is in use by a sweep that is still going", plan.folder));
  }
  check_folder(plan);
  folder.remove_temporaries_of(kManifestFile);
  folder.remove_temporaries_of(kSummaryFile);
  if (!is_present(path_in(plan.folder, kManifestFile))) write_manifest(folder, manifest_of(plan));
  return folder;
}

}  // namespace alula::sweep
