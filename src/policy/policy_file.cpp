#include "policy/policy_file.h"

#include <fmt/format.h>

#include <limits>

#include "alula/errors.h"
#include "core/matrix_state.h"
#include "formats/json_text.h"
#include "formats/safetensors.h"
#include "formats/value.h"
#include "policy/policy_data.h"

namespace alula {
namespace {

constexpr std::string_view kEnvPrefix = "env.";
constexpr std::string_view kMetadataPrefix = "metadata.";

Metadata metadata_of(const PolicyData& data) {
  Metadata metadata = {
      {"activation", std::string(name_of(data.activation))},
      {"squash", std::string(name_of(data.distribution.squash))},
      {"previous_action", json_parameter(data.previous_action)},
      {"observation_clip", json_number(data.observation_clip)},
      {"observation_count", json_number(data.observation_count)},
      {"sees_privileged", json_parameter(data.sees_privileged)},
      {"observation_names", json_strings(data.observation_names)},
      {"action_names", json_strings(data.action_names)},
      {"control_rate_hz", json_number(data.control_rate_hz)},
      {"task", data.task},
      {"built_in_task", json_parameter(data.is_built_in_task)},
      {"algorithm", data.algorithm},
      {"seed", std::to_string(data.seed)},
      {"steps", std::to_string(data.steps)},
  };
  for (const auto& [key, value] : data.env) {
    metadata[std::string(kEnvPrefix) + key] = json_parameter(value);
  }
  for (const auto& [key, value] : data.metadata) {
    metadata[std::string(kMetadataPrefix) + key] = value;
  }
  return metadata;
}

std::vector<std::string> read_names(const SafetensorsReader& file, std::string_view key) {
  std::optional<std::vector<std::string>> list = parse_json_strings(file.text(key));
  if (!list) file.fail_on_value(key);
  return std::move(*list);
}

void read_tensors(const SafetensorsReader& file, PolicyData& data) {
  for (const auto& [name, entry] : file.tensors()) {
    const bool is_matrix = entry.shape.size() == 2;
    std::vector<float> values = file.read_floats(name, is_matrix ? 2 : 1);
    // Without elements, the size of the file would not bound the other dimension.
    if (values.empty() || values.size() > std::numeric_limits<int>::max()) {
      file.fail(
          fmt::format("the tensor {} cannot have {} elements", in_quotes(name), values.size()));
    }
    data.put(name, {std::move(values), is_matrix ? static_cast<int>(entry.shape[1]) : 0});
  }
}

void read_function(const SafetensorsReader& file, PolicyData& data) {
  const std::optional<Activation> activation = find_activation(file.text("activation"));
  if (!activation) file.fail_on_value("activation");
  data.activation = *activation;
  const std::optional<Distribution::Squash> squash = find_squash(file.text("squash"));
  if (!squash) file.fail_on_value("squash");
  data.distribution.squash = *squash;
  data.previous_action = file.flag("previous_action");
  data.observation_clip = static_cast<float>(file.number("observation_clip"));
  data.observation_count = file.number("observation_count");
  data.sees_privileged = file.flag("sees_privileged");
  data.observation_names = read_names(file, "observation_names");
  data.action_names = read_names(file, "action_names");
  data.control_rate_hz = file.number("control_rate_hz");
}

void read_origin(const SafetensorsReader& file, PolicyData& data) {
  data.task = file.text("task");
  data.is_built_in_task = file.flag("built_in_task");
  data.algorithm = file.text("algorithm");
  data.seed = file.integer("seed");
  data.steps = file.integer("steps");
  for (const auto& [key, text] : file.metadata()) {
    if (key.starts_with(kMetadataPrefix)) data.metadata[key.substr(kMetadataPrefix.size())] = text;
    if (!key.starts_with(kEnvPrefix)) continue;
    std::optional<Parameter> value = parse_json_parameter(text);
    if (!value) file.fail_on_value(key);
    data.env[key.substr(kEnvPrefix.size())] = std::move(*value);
  }
}

Policy read_policy(ByteSource source) {
  const SafetensorsReader file(std::move(source), kPolicyFormat);
  PolicyData data;
  read_function(file, data);
  read_origin(file, data);
  try {
    read_tensors(file, data);
    return Policy(std::move(data));
  } catch (const ConfigError& error) {
    file.fail(error.what());
  }
}

}  // namespace

std::string policy_to_bytes(const Policy& policy) {
  StateList tensors;
  for (const auto& [name, values, cols] : policy.data().arrays()) {
    if (cols == 0) {
      add_constant(tensors, name, values);
    } else {
      const auto rows = static_cast<int>(values.size() / cols);
      add_matrix(tensors, name, Matrix(const_cast<float*>(values.data()), rows, cols));
    }
  }
  std::string bytes;
  write_safetensors(kPolicyFormat, metadata_of(policy.data()), tensors.arrays(),
                    [&bytes](std::string_view piece) { bytes += piece; });
  return bytes;
}

Policy policy_from_bytes(std::string_view bytes, const std::string& name) {
  return read_policy(ByteSource(bytes, name));
}

Policy Policy::load(const std::string& path) { return read_policy(ByteSource::open(path)); }

void Policy::save(const std::string& path) const { write_file(path, policy_to_bytes(*this)); }

}  // namespace alula
