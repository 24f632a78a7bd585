#include "config/layers.h"

#include <fmt/args.h>
#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <mutex>
#include <set>

#include "algorithms/registry.h"
#include "alula/errors.h"
#include "config/assign.h"
#include "config/config_file.h"
#include "config/task_schema.h"
#include "core/embedded.h"
#include "core/key_error.h"

namespace alula {
namespace {

/// C++ code can put anything in a member, so each is checked again.
Config checked(Config config) {
  for (const Key& key : all_keys()) {
    if (const std::optional<Value> value = key.get(config)) {
      key.put(config, checked_value(key, *value));
    }
  }
  return config;
}

std::string algorithm_of(const Config& config) {
  return config.algorithm.value_or(algorithm_names().front());
}

Config over_preset(const std::optional<Config>& preset, const Config& config) {
  return preset && config.preset.value_or(true) ? lay_over(*preset, config) : config;
}

/// Lays presets/layers/NAME.toml over a preset, if there are both.
void add_layer(std::optional<Config>& preset, const std::string& name) {
  const std::optional<Config> layer = find_preset("layers", name);
  if (preset && layer) preset = lay_over(*preset, *layer);
}

bool is_fine_tuning(const Config& config) { return !config.initial_policy.value_or("").empty(); }

/// The preset's settings hang together, so some of them give way to what the user chose.
void fit_gymnasium_preset(Config& preset, const Config& given) {
  // An id from the user's own module may stand for a rig, of which there is only one.
  const bool is_users_own = given.task.value_or("").find(':') != std::string::npos;
  if (given.train_freq || given.gradient_steps) {
    preset.n_envs.reset();
    preset.gradient_steps.reset();
    preset.eager_steps.reset();
    preset.overlap.reset();
  } else if (preset.n_envs && preset.train_freq) {
    const int steps_per_round = *preset.train_freq * *preset.n_envs;
    const int envs = given.n_envs.value_or(is_users_own ? 1 : *preset.n_envs);
    preset.n_envs = envs;
    preset.train_freq = std::max(1, steps_per_round / envs);
  }
  // A fixed temperature is in the units of the task's own rewards, which atoms would rescale, and
  // no atoms hold the values of a task without a discount.
  if (given.tune_alpha == false || given.normalize_rewards == false || given.gamma == 1.0) {
    constexpr double kAlphaForRawRewards = 0.2;
    preset.critic_atoms.reset();
    if (preset.alpha) preset.alpha = kAlphaForRawRewards;
  }
  if (given.normalize_observations) preset.observation_epsilon.reset();
  if (given.n_step) preset.n_step_starts.reset();
  if (given.lr_schedule) preset.lr_floor.reset();
}

bool is_device_name(std::string_view name) {
  constexpr std::string_view kNumbered = "cuda:";
  if (!name.starts_with(kNumbered)) return name == "cpu" || name == "cuda";
  name.remove_prefix(kNumbered.size());
  return !name.empty() && name.size() <= 3 && name.find_first_not_of("0123456789") == name.npos;
}

void check_combinations(const Settings& settings) {
  if (!is_device_name(settings.device)) {
    throw KeyError({"device"},
                   "'device' must be cpu, cuda, or cuda:N with the number of a GPU, not " +
                       in_quotes(settings.device));
  }
  if (settings.blas && settings.precision != "fp32") {
    throw KeyError({"blas"},
                   "'blas' multiplies in fp32; switch it off, or leave 'precision' at fp32");
  }
  const auto check = find_algorithm(settings.algorithm)->check;
  const Conflict conflict = check == nullptr ? Conflict() : check(settings);
  if (conflict.message == nullptr) return;
  throw KeyError({conflict.keys.begin(), conflict.keys.end()},
                 with_values(conflict.message, settings));
}

/// One copy of each text or list that settings have ever viewed.
template <class T>
Setting<T> kept(const std::optional<T>& value) {
  if constexpr (std::is_arithmetic_v<T>) {
    return value.value_or(T());
  } else {
    static std::mutex mutex;
    static auto& values = *new std::set<T>();  // outlives any other static object
    const std::lock_guard lock(mutex);
    return *values.insert(value.value_or(T())).first;
  }
}

/// So that a stored configuration finds the file from any folder.
void make_absolute(std::optional<std::string>& path) {
  if (!path || path->empty()) return;
  std::error_code error;
  const std::filesystem::path absolute = std::filesystem::absolute(*path, error);
  if (!error) path = absolute.string();
}

Config with_defaults(Config config) {
  const std::string algorithm = algorithm_of(config);
  require_keys_of(algorithm, config);
  for (const Key& key : all_keys()) {
    if (key.applies_to(algorithm) && !key.get(config)) key.put(config, key.default_for(algorithm));
  }
  // The preset is spelt out by now, and a later release's must not add to it.
  config.preset = false;
  make_absolute(config.initial_policy);
  make_absolute(config.teacher);
  check_combinations(make_settings(config));
  return checked(std::move(config));
}

Parameters resolved_parameters(const TaskSchema& task, const Parameters& given) {
  Parameters parameters;
  try {
    for (TaskParameter& each : task.resolve(given)) parameters[each.key] = std::move(each.value);
  } catch (const KeyError& error) {
    for (const auto& [name, value] : given) {
      if (error.keys.front() != "env." + name || !find_key(name)) continue;
      throw KeyError(
          error.keys,
          fmt::format(
              "'env.{}' is not a parameter of {}; '{}' is a key of its own, and goes above [env]",
              name, task.name, name));
    }
    throw;
  }
  return parameters;
}

/// A preset's shards give way to sizes that they would cut unevenly, or too fine to pay.
bool divides_well(int shards, const Config& own) {
  constexpr int kGrain = 8;
  return !own.imitation_fraction &&
         std::ranges::all_of(std::array{own.n_envs, own.batch_size, own.actor_batch_size},
                             [&](auto size) { return size.value_or(0) % (kGrain * shards) == 0; });
}

}  // namespace

Parameters overlay(Parameters base, const Parameters& changes) {
  for (const auto& change : changes) {
    const std::string prefix = change.first + '.';
    std::erase_if(base, [&](const auto& entry) { return entry.first.starts_with(prefix); });
    base.erase(change.first);
  }
  base.insert(changes.begin(), changes.end());
  return base;
}

Config lay_over(Config base, const Config& top) {
  for (const Key& key : all_keys()) {
    const std::optional<Value> value = key.get(top);
    const Key* shared = find_key(key.fallback.same_as);
    if (value || (shared && shared->get(top))) key.put(base, value);
  }
  base.env = overlay(std::move(base.env), top.env);
  return base;
}

std::optional<Config> find_preset(std::string_view task, std::string_view algorithm) {
  const std::string path = fmt::format("presets/{}/{}.toml", task, algorithm);
  const std::optional<std::string_view> text = embedded_file(path);
  if (!text) return std::nullopt;
  return parse_config(*text, path);
}

Config with_gymnasium_preset(const Config& config, const std::function<bool()>& has_goals) {
  Config result = checked(config);
  std::optional<Config> preset = find_preset("gymnasium", algorithm_of(result));
  const bool has_gru = !(result.actor_gru.value_or(std::vector<int>()).empty() &&
                         result.critic_gru.value_or(std::vector<int>()).empty());
  const std::string for_goals = "goals-" + algorithm_of(result);
  if (has_goals && !has_gru && find_preset("layers", for_goals) && has_goals()) {
    add_layer(preset, for_goals);
  }
  if (is_fine_tuning(result)) add_layer(preset, "fine-tune-" + algorithm_of(result));
  if (preset) fit_gymnasium_preset(*preset, result);
  result = over_preset(preset, result);
  result.preset = false;
  return result;
}

Config Config::resolved() const {
  Config config = checked(*this);
  const std::string name = config.task.value_or("");
  if (name.empty()) {
    throw KeyError({"task"}, "no task is named; set 'task' to one that 'alula tasks' lists");
  }
  const TaskSchema& schema = require_schema(name);
  if (!config.algorithm) config.algorithm = schema.default_algorithm;
  if (!config.info_keys.value_or("").empty()) {
    throw KeyError({"info_keys"},
                   fmt::format("'info_keys' is for Python environments, and {} is built in", name));
  }
  std::optional<Config> tuned = schema.preset(*config.algorithm);
  if (is_fine_tuning(config)) add_layer(tuned, "fine-tune-" + *config.algorithm);
  if (tuned && !divides_well(tuned->shards.value_or(1), config)) tuned->shards.reset();
  config = with_defaults(over_preset(tuned, config));
  config.env = resolved_parameters(schema, with_numbers_unquoted(config.env));
  return config;
}

Config resolve_for_own_env(const Config& config) { return with_defaults(checked(config)); }

Settings make_settings(const Config& resolved) {
  const std::string algorithm = algorithm_of(resolved);
  Config full = resolved;
  for (const Key& key : all_keys()) {
    if (key.get(full)) continue;
    const Key* shared = find_key(key.fallback.same_as);
    const Key& source = shared ? *shared : key;
    const std::optional<Value> value = source.get(resolved);
    key.put(full, value ? value : source.default_for(algorithm));
    if (!key.fallback.automatic.empty()) key.put(full, std::numeric_limits<double>::quiet_NaN());
  }
  Settings settings;
#define ALULA_KEY(type, name, used_by, fallback, allowed, help) settings.name = kept(full.name);
#include "alula/config_keys.h"
#undef ALULA_KEY
  return settings;
}

std::string with_values(const char* message, const Settings& settings) {
  fmt::dynamic_format_arg_store<fmt::format_context> values;
  const auto add = [&]<class T>(const char* name, const T& value) {
    if constexpr (!std::is_same_v<T, std::span<const int>>) values.push_back(fmt::arg(name, value));
  };
#define ALULA_KEY(type, name, used_by, fallback, allowed, help) add(#name, settings.name);
#include "alula/config_keys.h"
#undef ALULA_KEY
  return fmt::vformat(message, values);
}

}  // namespace alula
