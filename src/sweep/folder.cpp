#include "sweep/folder.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>

#include <cerrno>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "alula/errors.h"
#include "train/run_folder.h"

namespace alula::sweep {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

constexpr const char* kFormat = "alula-sweep";
constexpr int kFormatVersion = 1;

/// Each setting's keys, by its name.
using Manifest = std::map<std::string, Keys>;

Manifest manifest_of(const Plan& plan) {
  Manifest manifest;
  for (const Setting& setting : plan.settings) manifest[setting.name] = keys_of(setting.config);
  return manifest;
}

/// What all settings share is written once.
std::string to_text(Manifest manifest) {
  Keys common = manifest.begin()->second;
  for (const auto& setting : manifest) {
    std::erase_if(common, [&setting](const auto& entry) {
      const auto found = setting.second.find(entry.first);
      return found == setting.second.end() || found->second != entry.second;
    });
  }
  for (auto& [name, keys] : manifest) {
    for (const auto& entry : common) keys.erase(entry.first);
  }
  Json json;
  json["format"] = kFormat;
  json["format_version"] = kFormatVersion;
  json["common"] = common;
  json["settings"] = manifest;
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
    auto manifest = json.at("settings").get<Manifest>();
    const auto common = json.at("common").get<Keys>();
    for (auto& [name, keys] : manifest) keys.insert(common.begin(), common.end());
    return manifest;
  } catch (const Json::exception&) {
    throw FileError(fmt::format("{} is damaged; restore it, or choose another --out", path));
  }
}

std::string first_difference(const Manifest& there, const Manifest& here) {
  if (there.contains("") != here.contains("")) {
    return there.contains("") ? "it has no grid" : "it has a grid";
  }
  for (const auto& [name, keys] : there) {
    if (!here.contains(name)) return fmt::format("its grid has {}", in_quotes(name));
  }
  for (const auto& [name, keys] : here) {
    if (!there.contains(name)) return fmt::format("its grid lacks {}", in_quotes(name));
    std::string difference = describe_difference(there.at(name), keys);
    if (!difference.empty()) return difference;
  }
  return "";
}

void require_same_settings(const Plan& plan, const std::string& manifest_path) {
  std::string difference;
  try {
    difference = first_difference(read_manifest(manifest_path), manifest_of(plan));
  } catch (const ConfigError& error) {
    throw FileError(fmt::format("{}: {}", manifest_path, error.what()));
  }
  if (difference.empty()) return;
  throw ConfigError(fmt::format("{} holds a sweep with other settings: {}; choose another --out",
                                plan.folder, difference));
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

void check_folder(const Plan& plan) {
  const std::string path = path_in(plan.folder, kManifestFile);
  is_present(path) ? require_same_settings(plan, path) : require_free(plan);
}

Descriptor open_folder(const Plan& plan) {
  create_folder(plan.folder);
  constexpr int kFlags = O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC;
  Descriptor lock(::open(path_in(plan.folder, ".lock").c_str(), kFlags, 0666));
  if (lock.get() < 0) throw_write_error(plan.folder, errno);
  // Any other failure means a file system without locks, as on some clusters.
  if (::flock(lock.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw ConfigError(fmt::format("{} is in use by a sweep that is still going", plan.folder));
  }
  check_folder(plan);
  const std::string path = path_in(plan.folder, kManifestFile);
  remove_stale_temporaries(path);
  remove_stale_temporaries(path_in(plan.folder, kSummaryFile));
  if (!is_present(path)) write_file(path, to_text(manifest_of(plan)));
  return lock;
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

void write_score(const Plan& plan, int trial, double mean_return) {
  const std::string path = path_in(plan.folder_of(trial), kScoreFile);
  Json json;
  json["episodes"] = plan.episodes;
  json["mean_return"] = mean_return;
  json["steps"] = plan.setting_of(trial).config.steps.value_or(0);
  remove_stale_temporaries(path);
  write_file(path, json.dump() + "\n", Durability::kCached);
}

}  // namespace alula::sweep
