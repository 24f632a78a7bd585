#include "run/checkpoint_setup.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "alula/errors.h"
#include "alula/tasks.h"
#include "config/config_file.h"
#include "config/layers.h"
#include "formats/json_text.h"
#include "formats/value.h"
#include "policy/policy_file.h"
#include "run/sizing.h"

namespace alula {
namespace {

constexpr std::string_view kActionLow = "setup.action_low";
constexpr std::string_view kActionHigh = "setup.action_high";
constexpr std::string_view kTeacher = "setup.teacher";
constexpr const char* kChangedParameters = "changed_parameters";
constexpr const char* kDiscreteActions = "discrete_actions";
constexpr const char* kDemonstrationSlots = "demonstration_slots";
constexpr const char* kChanges = "changes";
constexpr std::string_view kMetadataPrefix = "metadata.";

struct Size {
  const char* name;
  int EnvSpec::*member;
};

constexpr std::array<Size, 3> kSizes = {{{"observation_size", &EnvSpec::observation_size},
                                         {"privileged_size", &EnvSpec::privileged_size},
                                         {"agents", &EnvSpec::agents}}};

/// Without the keys that can differ between runs that are equal.
Config portable(Config config) {
  config.threads.reset();
  config.device.reset();
  config.initial_policy.reset();
  config.teacher.reset();
  return config;
}

std::string without_comments(std::string_view commented) {
  std::string toml;
  for (std::string_view rest = commented; !rest.empty();) {
    const std::string_view line = rest.substr(0, std::min(rest.find('\n'), rest.size() - 1) + 1);
    if (line != "\n" && !line.starts_with('#')) toml += line;
    rest.remove_prefix(line.size());
  }
  return toml;
}

std::string_view teacher_kind(const Trainer::Impl& trainer) {
  if (trainer.collection->teaching().policy()) return "policy";
  return trainer.collection->teaching().has_teacher() ? "function" : "none";
}

void require_fit(const SafetensorsReader& file, const EnvSpec& spec) {
  const auto refuse = [&](std::string_view what, const auto& given, const auto& needed) {
    throw ConfigError(fmt::format("the environment has {} {}, but {} was trained with {}", what,
                                  given, file.name(), needed));
  };
  for (const auto& [name, member] : kSizes) {
    if (spec.*member != file.integer(name)) refuse(name, spec.*member, file.integer(name));
  }
  const std::vector<float> low = file.read_floats(kActionLow);
  const std::vector<float> high = file.read_floats(kActionHigh);
  const bool was_discrete = file.metadata().contains(kDiscreteActions);
  if (spec.discrete_actions != was_discrete) {
    refuse(kDiscreteActions, spec.discrete_actions, was_discrete);
  }
  if (spec.action_low != low) refuse("action_low", spec.action_low, low);
  if (spec.action_high != high) refuse("action_high", spec.action_high, high);
}

/// Building a Trainer writes its weights and each environment's first observation. An honest file
/// holds all of those, so a short file with huge sizes can be refused before they cost any memory.
void require_room(const SafetensorsReader& file, const Settings& settings, const EnvSpec& spec) {
  // Beside the weights there are gradients, which no file holds, and some padding.
  const RunSize size(settings, make_problem(settings, spec));
  const double bytes = size.needs[Arena::kNetworks].bytes / 2 - 1e6 +
                       1.0 * sizeof(float) * settings.n_envs * spec.observation_size;
  if (bytes > static_cast<double>(file.data_size())) {
    file.fail("damaged: its configuration describes more weights and environments than it holds");
  }
}

void check_own_env(const SafetensorsReader& file, const Settings& settings, const Env& env) {
  require_fit(file, env.spec());
  if (env.size() != settings.n_envs) {
    throw ConfigError(
        fmt::format("the environment has {} instances, but {} has n_envs = {}; pass as many, or "
                    "in Python give alula.load the new n_envs",
                    env.size(), file.name(), settings.n_envs));
  }
  require_room(file, settings, env.spec());
}

void check_built_in_task(const SafetensorsReader& file, const Settings& settings,
                         const Parameters& parameters) {
  const std::unique_ptr<Env> one =
      make_task(std::string(settings.task), 1, parameters, TaskMode::kTraining);
  require_fit(file, one->spec());
  require_room(file, settings, one->spec());
}

void choose_teacher(const SafetensorsReader& file, Teacher given, TrainerParts& parts) {
  const std::string& kind = file.text("teacher");
  if (kind != "none" && kind != "policy" && kind != "function") file.fail_on_value("teacher");
  if (kind == "function" && !given) {
    throw ConfigError(fmt::format(
        "{} was trained with a teacher function; pass it again, from C++ or Python", file.name()));
  }
  if (kind != "function" && given) {
    throw ConfigError(
        fmt::format("{} was not trained with a teacher function; pass none", file.name()));
  }
  parts.teacher = std::move(given);
  if (kind == "policy") {
    parts.teacher_policy = policy_from_bytes(file.read_bytes(kTeacher), file.name() + " (teacher)");
  }
}

/// What only some runs have.
void read_additions(const SafetensorsReader& file, TrainerParts& parts) {
  if (file.metadata().contains(kDemonstrationSlots)) {
    const std::int64_t slots = file.integer(kDemonstrationSlots);
    if (slots < 1 || slots > kMostRows) file.fail_on_value(kDemonstrationSlots);
    parts.demonstration_slots = static_cast<int>(slots);
  }
  if (!file.metadata().contains(kChanges)) return;
  std::optional<std::vector<SettingChange>> changes = parse_changes(file.text(kChanges));
  if (!changes) file.fail_on_value(kChanges);
  parts.changes = std::move(*changes);
}

}  // namespace

Metadata describe_setup(const Trainer::Impl& trainer) {
  Metadata metadata = {{"config", without_comments(portable(trainer.config).to_toml())},
                       {"built_in_task", json_parameter(trainer.is_built_in_task)},
                       {"teacher", std::string(teacher_kind(trainer))}};
  for (const auto& [name, member] : kSizes)
    metadata[name] = std::to_string(trainer.env->spec().*member);
  if (trainer.env->spec().discrete_actions) metadata[kDiscreteActions] = json_parameter(true);
  if (const int slots = trainer.learner->problem.demonstration_slots; slots > 0) {
    metadata[kDemonstrationSlots] = std::to_string(slots);
  }
  if (!trainer.changes.empty()) metadata[kChanges] = pack_changes(trainer.changes);
  if (!trainer.is_built_in_task && !trainer.changed_parameters.empty()) {
    metadata[kChangedParameters] = json_strings(trainer.changed_parameters);
  }
  for (const auto& [key, value] : trainer.env->spec().metadata) {
    metadata[std::string(kMetadataPrefix) + key] = value;
  }
  return metadata;
}

void list_setup(const Trainer::Impl& trainer, std::string_view teacher_bytes, StateList& state) {
  add_constant<float>(state, kActionLow, trainer.env->spec().action_low);
  add_constant<float>(state, kActionHigh, trainer.env->spec().action_high);
  if (!teacher_bytes.empty()) add_constant<char>(state, kTeacher, teacher_bytes);
}

Config read_config(const SafetensorsReader& file) {
  try {
    return portable(parse_config(file.text("config"), "its configuration"));
  } catch (const Error& error) {
    file.fail(fmt::format("damaged, or from a newer release of Alula: {}", error.what()));
  }
}

std::map<std::string, std::string> read_env_metadata(const SafetensorsReader& file) {
  std::map<std::string, std::string> metadata;
  for (const auto& [key, text] : file.metadata()) {
    if (key.starts_with(kMetadataPrefix)) metadata[key.substr(kMetadataPrefix.size())] = text;
  }
  return metadata;
}

std::vector<std::string> read_changed_parameters(const SafetensorsReader& file) {
  if (!file.metadata().contains(kChangedParameters)) return {};
  std::optional<std::vector<std::string>> keys = parse_json_strings(file.text(kChangedParameters));
  if (!keys) file.fail_on_value(kChangedParameters);
  return std::move(*keys);
}

Trainer build_trainer(const SafetensorsReader& file, std::unique_ptr<Env> env, Teacher teacher) {
  TrainerParts parts;
  parts.config = read_config(file);
  parts.config.preset = false;
  parts.is_resumed = true;
  parts.changed_parameters = read_changed_parameters(file);
  read_additions(file, parts);
  const Settings settings = make_settings(parts.config);
  if (env) {
    check_own_env(file, settings, *env);
  } else if (!file.flag("built_in_task")) {
    throw ConfigError(fmt::format(
        "{} was trained on {}, which is not a built-in task; pass that environment again, from "
        "C++ or Python",
        file.name(), settings.task.empty() ? "an environment" : in_quotes(settings.task)));
  }
  choose_teacher(file, std::move(teacher), parts);
  parts.env = std::move(env);
  try {
    if (!parts.env) check_built_in_task(file, settings, parts.config.env);
    return Trainer(std::make_unique<Trainer::Impl>(std::move(parts)));
  } catch (const ConfigError& error) {
    file.fail(fmt::format("cannot be resumed: {}", error.what()));
  }
}

}  // namespace alula
