#include "experiment/json_files.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "alula/errors.h"
#include "run/run_folder.h"

namespace alula {
namespace {

using Json = nlohmann::json;

constexpr const char* kFormat = "alula-sweep";
constexpr int kFormatVersion = 1;
constexpr std::string_view kScoreFile = "score.json";

}  // namespace

Manifest read_manifest(const std::string& path) {
  try {
    const Json json = Json::parse(read_file(path));
    if (!json.contains("format") || json.at("format") != kFormat) {
      throw FileError(path + " is not the manifest of a sweep; choose another folder");
    }
    if (const auto version = json.at("format_version").get<double>(); version > kFormatVersion) {
      throw FileError(fmt::format("{} has format version {}, and this release reads up to {}", path,
                                  version, kFormatVersion));
    }
    Manifest manifest;
    json.at("settings").get_to(manifest.settings);
    if (json.contains("given")) json.at("given").get_to(manifest.given.emplace());
    const auto common = json.at("common").get<sweep::Keys>();
    for (auto& [name, keys] : manifest.settings) keys.insert(common.begin(), common.end());
    return manifest;
  } catch (const Json::exception&) {
    throw FileError(path + " is damaged; restore it, or choose another folder");
  }
}

void write_manifest(const OpenFolder& folder, Manifest manifest) {
  sweep::Keys common = manifest.settings.begin()->second;
  for (const auto& setting : manifest.settings) {
    std::erase_if(common, [&setting](const auto& entry) {
      const auto found = setting.second.find(entry.first);
      return found == setting.second.end() || found->second != entry.second;
    });
  }
  for (auto& [name, keys] : manifest.settings) {
    for (const auto& entry : common) keys.erase(entry.first);
  }
  Json json;
  json["format"] = kFormat;
  json["format_version"] = kFormatVersion;
  json["common"] = common;
  json["given"] = manifest.given.value();
  json["settings"] = manifest.settings;
  write_file(folder.file(kManifestFile),
             json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n");
}

std::optional<TrialScore> read_score(const std::string& run) {
  try {
    const Json json = Json::parse(read_if_present(path_in(run, kScoreFile)));
    TrialScore score{json.at("episodes"), json.at("mean_return")};
    if (json.contains("steps")) score.steps = json.at("steps").get<std::int64_t>();
    return score;
  } catch (const Json::exception&) {
    return std::nullopt;
  } catch (const FileError&) {
    return std::nullopt;
  }
}

void write_score(const OpenFolder& run, const TrialScore& score) {
  Json json;
  json["episodes"] = score.episodes;
  json["mean_return"] = score.mean_return;
  json["steps"] = score.steps.value();
  run.remove_temporaries_of(kScoreFile);
  write_file(run.file(kScoreFile), json.dump() + "\n", Durability::kCached);
}

std::map<std::string, double> parse_metrics(std::string_view line) {
  const Json json = Json::parse(std::string(line), nullptr, false);
  std::map<std::string, double> numbers;
  for (auto field = json.begin(); json.is_object() && field != json.end(); ++field) {
    if (field->is_number()) numbers[field.key()] = field->get<double>();
  }
  return numbers;
}

}  // namespace alula
