#include "train/run_config.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "alula/errors.h"
#include "config/keys.h"
#include "io/value.h"

namespace alula {
namespace {

/// A resumed run takes the first two from the file, and has no use for the others.
constexpr std::array<std::string_view, 4> kFreeKeys = {"steps", "threads", "initial_policy",
                                                       "teacher"};

std::optional<std::string> first_edited_key(const Config& stated, const Config& actual,
                                            bool env_has_changed) {
  for (const Key& key : all_keys()) {
    if (std::find(kFreeKeys.begin(), kFreeKeys.end(), key.name) != kFreeKeys.end()) continue;
    const std::optional<Value> value = key.get(stated);
    if (value && value != key.get(actual)) return std::string(key.name);
  }
  if (env_has_changed) return std::nullopt;
  for (const auto& [key, value] : stated.env) {
    const auto found = actual.env.find(key);
    if (found == actual.env.end() || found->second != value) return "env." + key;
  }
  return std::nullopt;
}

Config load_stated(const std::string& path) {
  constexpr std::string_view kAdvice = "mend the file, or delete it to resume from the checkpoint";
  try {
    return Config::load(path);
  } catch (const ConfigError& error) {
    throw ConfigError(fmt::format("{}; {}", error.what(), kAdvice));
  } catch (const FileError& error) {
    throw FileError(fmt::format("{}; {}", error.what(), kAdvice));
  }
}

}  // namespace

void set_new_total(std::int64_t total, Engine& engine) {
  // A finished run may have overshot its total by part of a vector step.
  if (total == engine.settings().steps) return;
  if (total < std::max<std::int64_t>(engine.steps(), 1)) {
    throw ConfigError(
        fmt::format("'steps' is the new total, and {} is too few: the run has taken {} already",
                    total, engine.steps()));
  }
  engine.set_total_steps(total);
}

std::optional<Config> apply_run_config(const std::string& path, std::optional<std::int64_t> steps,
                                       bool env_has_changed, Engine& engine) {
  std::optional<Config> stated;
  std::error_code ignored;
  if (std::filesystem::exists(path, ignored)) {
    stated = load_stated(path);
    if (const auto key = first_edited_key(*stated, engine.config(), env_has_changed)) {
      throw ConfigError(fmt::format(
          "{}: {} differs from the checkpoint, and only 'steps' and 'threads' can change within a "
          "run; undo the edit, or start a new run from this one with 'initial_policy'",
          path, in_quotes(*key)));
    }
    if (stated->threads) engine.set_threads(*stated->threads);
    if (!steps) steps = stated->steps;
  }
  if (steps) set_new_total(*steps, engine);
  return stated;
}

}  // namespace alula
