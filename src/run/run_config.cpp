#include "run/run_config.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "alula/detail/bindings.h"
#include "alula/errors.h"
#include "config/keys.h"
#include "formats/value.h"

namespace alula {
namespace {

/// A resumed run takes the first three from the file, and has no use for the others.
constexpr std::array<std::string_view, 5> kFreeKeys = {"steps", "threads", "device",
                                                       "initial_policy", "teacher"};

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

/// Fills in what a file lacks, and returns whether it lacked anything.
bool complete(Config& stated, const Config& whole, bool has_whole_env) {
  const Config found = stated;
  for (const Key& key : all_keys()) {
    if (!key.get(stated)) key.put(stated, key.get(whole));
  }
  if (has_whole_env) stated.env.insert(whole.env.begin(), whole.env.end());
  return stated != found;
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

void require_total(const Trainer& trainer, std::int64_t total) {
  if (total >= std::max<std::int64_t>(trainer.steps(), 1)) return;
  throw ConfigError(
      fmt::format("'steps' is the new total, and {} is too few: the run has taken {} already",
                  total, trainer.steps()));
}

void detail::set_new_total(Trainer& trainer, std::int64_t total) {
  // A finished run may have overshot its total by part of a vector step.
  if (total == trainer.impl().settings().steps) return;
  require_total(trainer, total);
  trainer.impl().set_total_steps(total);
}

Config apply_run_config(const std::string& path, std::optional<std::int64_t> steps,
                        bool env_has_changed, const Config& stored, Trainer& trainer) {
  std::error_code ignored;
  const bool exists = std::filesystem::exists(path, ignored);
  Config stated = exists ? load_stated(path) : Config();
  // A kill may have come between the checkpoint with a change and this file.
  for (const SettingChange& change : trainer.impl().changes) {
    const Key* key = find_key(change.key);
    if (key && change.step == trainer.steps() && json_or_null(key->get(stated)) == change.from) {
      key->put(stated, key->get(trainer.config()));
    }
  }
  if (const auto key = first_edited_key(stated, trainer.config(), env_has_changed)) {
    throw ConfigError(fmt::format(
        "{}: {} differs from the checkpoint, and only 'steps', 'threads' and 'device' can be "
        "edited "
        "there; undo the edit, and use 'alula resume --set' or start a new run from this one with "
        "'initial_policy'",
        path, in_quotes(*key)));
  }
  // An environment of the user's own may have been given further parameters since.
  const bool has_whole_env = trainer.impl().is_built_in_task || !env_has_changed;
  const bool is_partial = complete(stated, stored, has_whole_env);
  // Keys that are newer than the run are missing too, but that is no damage.
  const bool is_older = complete(stated, trainer.config(), has_whole_env);
  // The cut may have gone through the total's digits.
  if (is_partial) stated.steps = std::max(stated.steps, trainer.config().steps);
  if (stated.threads) trainer.impl().set_threads(*stated.threads);
  detail::set_new_total(trainer, steps.value_or(stated.steps.value_or(0)));
  if (is_partial && exists) {
    trainer.impl().setup_warnings.insert(fmt::format(
        "{} was incomplete, so the run goes on with its checkpoint's settings, to {} steps; the "
        "file now lists them",
        path, trainer.impl().settings().steps));
  }
  if (is_partial || is_older) stated.steps.reset();
  return stated;
}

}  // namespace alula
