// Tasks, keys and policies as the plain data of the detail headers.

#include <fmt/ranges.h>

#include "alula/detail/bindings.h"
#include "alula/errors.h"
#include "config/assign.h"
#include "core/suggest.h"
#include "deploy/export_formats.h"
#include "formats/json_text.h"
#include "formats/safetensors.h"
#include "ops/cpu/bf16.h"
#include "ops/cpu/blas.h"
#include "ops/cpu/target.h"
#include "os/machine.h"
#include "policy/policy_data.h"
#include "policy/policy_file.h"
#include "run/devices.h"
#include "tasks/registry.h"

namespace alula::detail {

constexpr FileFormat kTaskStateFormat{"task", 1};

std::vector<TaskListing> list_tasks() {
  std::vector<TaskListing> tasks;
  for (const Task& task : all_tasks()) {
    tasks.push_back({task.name, task.summary, task.default_algorithm});
    for (const std::string& algorithm : algorithm_names()) {
      if (task.preset(algorithm)) tasks.back().presets.push_back(algorithm);
    }
  }
  return tasks;
}

Machine describe_machine(const Hooks& hooks) {
  const std::vector<std::string> targets = simd_targets();
  std::vector<std::string> features;
  if (hooks.make_env) features.emplace_back("gymnasium");
  if (has_blas()) features.emplace_back("blas");
  use_simd_target_from_environment();
  if (has_native_bf16()) features.emplace_back("bf16");
  if (!hooks.mpi_module.empty()) features.emplace_back("mpi");
  if (kHasCuda) features.emplace_back("cuda");
  return {simd_target(), targets, available_cores(), features, gpu_names()};
}

std::vector<std::pair<std::string, Parameter>> list_keys(const Config& config) {
  std::vector<std::pair<std::string, Parameter>> keys;
  for (const Key& key : all_keys()) {
    const std::optional<Value> value = key.get(config);
    if (!value) continue;
    const auto* widths = std::get_if<std::vector<double>>(&*value);
    keys.emplace_back(key.name,
                      widths ? std::vector<std::int64_t>(widths->begin(), widths->end()) : *value);
  }
  return keys;
}

void set_key(Config& config, const std::string& name, const Parameter& value) {
  set_value(config, name, value);
}

Parameters with_changes(const Parameters& base, const Parameters& changes) {
  return overlay(base, changes);
}

std::int64_t parse_integer(const std::string& option, const std::string& text, std::int64_t low,
                           std::int64_t high) {
  Key key{};
  key.name = option;
  key.type = KeyType::kInteger;
  key.allowed.low = static_cast<double>(low);
  if (high != INT64_MAX) key.allowed.high = static_cast<double>(high);
  return std::get<std::int64_t>(checked_value(key, text));
}

std::string to_json(const Parameter& value) {
  if (const auto* text = std::get_if<std::string>(&value)) return json_string(*text);
  // JSON spells the rest as TOML does, but has neither nan nor inf.
  const std::string toml = to_toml(value);
  return toml.find('n') == std::string::npos ? toml : json_string(toml);
}

std::vector<std::string> export_format_names() {
  std::vector<std::string> names;
  for (const ExportFormat& format : all_export_formats()) names.push_back(format.name);
  return names;
}

std::string exported_file_name(const std::string& format) {
  return require_export_format(format).file_name;
}

std::string quote(const std::string& text) { return in_quotes(text); }

std::string suggest(const std::string& word, const std::vector<std::string>& known) {
  return did_you_mean(word, known);
}

std::string save_state(Env& env) {
  StateList state;
  env.list_state(state);
  std::string bytes;
  write_safetensors(kTaskStateFormat, {}, state.arrays(),
                    [&bytes](std::string_view piece) { bytes += piece; });
  return bytes;
}

void restore_state(Env& env, std::string_view bytes) {
  const SafetensorsReader file(ByteSource(bytes, "the pickled task"), kTaskStateFormat);
  StateList state;
  env.list_state(state);
  for (const StateArray& array : state.arrays()) file.read_into(array);
}

PolicyFacts facts_of(const Policy& policy) {
  const PolicyData& data = policy.data();
  const auto clip =
      data.observation_mean.empty() ? std::nullopt : std::optional(data.observation_clip);
  return {std::string(name_of(data.activation)),
          std::string(name_of(data.distribution.squash)),
          clip,
          data.previous_action,
          data.memory_size(),
          data.sees_privileged,
          data.task,
          data.is_built_in_task,
          data.env,
          data.algorithm,
          data.seed,
          data.steps,
          data.metadata,
          data.observation_count};
}

PolicyArrays arrays_of(const Policy& policy) {
  PolicyArrays arrays;
  for (const auto& [name, values, cols] : policy.data().arrays()) {
    arrays[name] = {{values.begin(), values.end()}, cols};
  }
  return arrays;
}

Policy make_policy(const PolicyArrays& arrays, const PolicyFacts& facts) {
  PolicyData data;
  for (const auto& [name, array] : arrays) data.put(name, {array.first, array.second});
  const std::optional<Activation> found = find_activation(facts.activation);
  if (!found) {
    throw ConfigError(fmt::format("unknown activation '{}'; the choices are: {}", facts.activation,
                                  fmt::join(kActivationNames, " ")));
  }
  data.activation = *found;
  const std::optional<Distribution::Squash> form = find_squash(facts.squash);
  if (!form) {
    throw ConfigError("'squash' must be 'tanh', 'clip' or 'argmax', not " +
                      in_quotes(facts.squash));
  }
  data.distribution.squash = *form;
  data.metadata = facts.metadata;
  data.observation_count = facts.observation_count;
  if (!data.observation_mean.empty())
    data.observation_clip = facts.observation_clip.value_or(std::numeric_limits<float>::max());
  data.previous_action = facts.previous_action;
  return Policy(std::move(data));
}

std::string pickle(const Policy& policy) { return policy_to_bytes(policy); }
Policy unpickle(std::string_view bytes) { return policy_from_bytes(bytes, "the policy"); }

}  // namespace alula::detail
