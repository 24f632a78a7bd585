#include "experiment/setup.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "alula/detail/bindings.h"
#include "alula/detail/process.h"
#include "alula/errors.h"
#include "config/keys.h"
#include "config/layers.h"
#include "core/suggest.h"
#include "policy/policy_data.h"
#include "run/evaluation.h"
#include "run/fine_tune.h"
#include "run/rank_group.h"
#include "run/run_folder.h"
#include "tasks/registry.h"

namespace alula {
namespace {

using detail::EnvMetadata;
using detail::Hooks;

bool names_a_file(const std::string& argument) {
  if (find_task(argument)) return false;
  std::error_code ignored;
  return lower_case(argument).ends_with(".toml") || argument.starts_with('/') ||
         argument.starts_with('.') || std::filesystem::is_regular_file(argument, ignored);
}

ConfigFile file_layer(const std::string& argument) {
  if (!find_task(argument) && Run::exists(argument)) {
    throw ConfigError(
        fmt::format("{} is a run; 'alula resume' continues it, and training from its "
                    "config.toml repeats it",
                    argument));
  }
  if (names_a_file(argument)) return ConfigFile::load(argument);
  ConfigFile named;
  named.config.task = argument;
  return named;
}

bool looks_like_gymnasium_id(const std::string& task) {
  const std::size_t version = task.find_last_not_of("0123456789") + 1;
  return version < task.size() && task.substr(0, version).ends_with("-v");
}

[[noreturn]] void refuse_gymnasium_id(const std::string& task) {
  throw ConfigError(
      fmt::format("{} is not a built-in task; for Gymnasium environments, use the "
                  "alula program that the Python package installs",
                  in_quotes(task)));
}

Config resolve(const Config& config, const Hooks& hooks) {
  const std::string task = config.task.value_or("");
  if (task.empty() || find_task(task)) return config.resolved();
  if (hooks.make_env) {
    const auto has_goals = [&] { return hooks.has_goals && hooks.has_goals(task, config.env); };
    return resolve_for_own_env(with_gymnasium_preset(config, has_goals));
  }
  if (looks_like_gymnasium_id(task)) refuse_gymnasium_id(task);
  return config.resolved();
}

/// `count` instances of a task that is not built in.
std::unique_ptr<Env> make_outside_env(const std::string& task, int count,
                                      const Parameters& keywords, const EnvMetadata& trained,
                                      std::int64_t seed, const Hooks& hooks) {
  if (!hooks.make_env) {
    if (looks_like_gymnasium_id(task)) refuse_gymnasium_id(task);
    throw ConfigError(
        fmt::format("the environment {} is not built in, so only the program or "
                    "script that defines it can run it",
                    in_quotes(task)));
  }
  try {
    return hooks.make_env(task, count, keywords, trained, seed);
  } catch (const ConfigError&) {
    // A misspelt built-in task is better explained as one. Python names an Env without an id
    // "CLASS object".
    const bool is_from_python = looks_like_gymnasium_id(task) || task.ends_with(" object");
    if (!is_from_python && nearest(task, detail::task_names())) require_task(task);
    throw;
  }
}

/// The default algorithm has no discrete actions, and only the environment shows that it has.
bool calls_for_ppo(const Config& given, const Env* env) {
  return !given.algorithm && env && env->spec().discrete_actions;
}

Config with_ppo(Config flags) {
  flags.algorithm = "ppo";
  return flags;
}

}  // namespace

ConfigFile resolve_config(const std::string& source, const Config& flags, const Hooks& hooks,
                          Config* given) {
  ConfigFile file = file_layer(source);
  if (!file.source.empty() && !file.config.task && !flags.task) {
    throw ConfigError(file.source + ": names no task; add a line such as task = \"pendulum\"");
  }
  for (const Key& key : all_keys()) {
    if (key.get(flags)) file.lines.erase(std::string(key.name));
  }
  for (const auto& [name, value] : flags.env) file.lines.erase("env." + name);
  try {
    file.config = with_initial_architecture(lay_over(file.config, flags));
    if (given) *given = file.config;
    file.config = resolve(file.config, hooks);
  } catch (const KeyError& error) {
    throw file.locate(error);
  }
  return file;
}

std::vector<std::string> detail::task_names() {
  std::vector<std::string> names;
  for (const Task& task : all_tasks()) names.push_back(task.name);
  return names;
}

Config detail::resolved_for_gymnasium(const Config& config, bool has_goals) {
  return resolve_for_own_env(
      with_gymnasium_preset(with_initial_architecture(config), [=] { return has_goals; }));
}

Config detail::preview_config(const std::string& source, const Config& flags, const Hooks& hooks) {
  Config given;
  Config config = resolve_config(source, flags, hooks, &given).config;
  const std::string task = config.task.value_or("");
  if (find_task(task)) return config;
  // Only making it shows whether a Gymnasium id and its keywords are right.
  const std::unique_ptr<Env> env = make_outside_env(task, 1, config.env, {}, 0, hooks);
  if (calls_for_ppo(given, env.get())) return resolve_config(source, with_ppo(flags), hooks).config;
  return config;
}

Run detail::start_run(const std::string& source, const Config& flags, const std::string& folder,
                      bool overwrites, const Hooks& hooks) {
  Config given;
  ConfigFile file = resolve_config(source, flags, hooks, &given);
  if (hooks.ranks) check_ranks(make_settings(file.config), hooks.ranks->size());
  try {
    RunParts parts = make_run_parts(file.config, hooks);
    if (calls_for_ppo(given, parts.env.get())) {
      file = resolve_config(source, with_ppo(flags), hooks);
      parts = make_run_parts(file.config, hooks);
    }
    defer_interrupts();
    Run run(Trainer(file.config, std::move(parts.env)), parts);
    run.keep_in(folder, overwrites);
    return run;
  } catch (const KeyError& error) {
    throw file.locate(error);
  }
}

std::unique_ptr<Env> detail::make_task_of(const Policy& policy, int episodes,
                                          const Parameters& changes, const Hooks& hooks) {
  constexpr int kMostOutsideEnvs = 16;
  const PolicyData& data = policy.data();
  if (data.is_built_in_task) return make_evaluation_task(policy, episodes, changes);
  return make_outside_env(data.task, std::min(episodes, kMostOutsideEnvs),
                          overlay(data.env, changes), data.metadata, data.seed, hooks);
}

Policy detail::load_policy(const std::string& run_or_policy) {
  return alula::load_policy(run_or_policy);
}

RunParts make_run_parts(const Config& config, const Hooks& hooks, const EnvMetadata& trained) {
  constexpr int kMostEvaluationEnvs = 10;
  const Settings settings = make_settings(config);
  if (find_task(settings.task)) return {};
  EnvMetadata metadata = trained;
  if (!settings.info_keys.empty()) metadata["info_keys_setting"] = settings.info_keys;
  const auto make = [task = std::string(settings.task), keywords = config.env, metadata,
                     seed = settings.seed, &hooks](int first, int count) {
    EnvMetadata placed = metadata;
    if (first > 0) placed["first_instance"] = std::to_string(first);
    return make_outside_env(task, count, keywords, placed, seed, hooks);
  };
  const int evaluation_count = std::clamp(settings.eval_episodes, 1, kMostEvaluationEnvs);
  return {
      .env = hooks.ranks ? make_rank_share(settings, *hooks.ranks, make) : make(0, settings.n_envs),
      .make_evaluation_env = [make, evaluation_count] { return make(0, evaluation_count); }};
}

}  // namespace alula
