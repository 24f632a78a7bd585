#include "policy/policy_file.h"

#include <fmt/format.h>

#include <limits>
#include <set>

#include "alula/errors.h"
#include "io/json_text.h"
#include "io/safetensors.h"
#include "io/value.h"
#include "policy/policy_data.h"

namespace alula {
namespace {

constexpr std::string_view kEnvPrefix = "env.";
constexpr std::string_view kMetadataPrefix = "metadata.";

std::string layer_name(std::string_view stack, std::size_t index) {
  return fmt::format("{}.{}", stack, index);
}

class TensorLister {
 public:
  StateList list(const PolicyData& data) {
    add_vector("observation_mean", data.observation_mean);
    add_vector("observation_scale", data.observation_scale);
    add_stack("encoder", data.encoder);
    add_stack("gru", data.gru);
    add_stack("hidden", data.hidden);
    add_layer("output", data.output);
    add_layer("log_std_output", data.log_std_output);
    add_vector("log_std", data.log_std);
    add_vector("action_low", data.action_low);
    add_vector("action_high", data.action_high);
    return std::move(state_);
  }

 private:
  void add_vector(const std::string& name, const std::vector<float>& values) {
    if (!values.empty()) add_constant<float>(state_, name, values);
  }

  void add_matrix(const std::string& name, const std::vector<float>& values, int cols) {
    if (values.empty()) return;
    add_vector(name, values);
    detail::StateArray& array = state_.arrays().back();
    array.is_matrix = true;
    array.cols = static_cast<std::size_t>(cols);
    array.rows = values.size() / array.cols;
    array.row_stride = array.cols * sizeof(float);
  }

  void add_layer(const std::string& name, const DenseData& layer) {
    add_matrix(name + ".weight", layer.weight, layer.inputs);
    add_vector(name + ".bias", layer.bias);
  }

  void add_layer(const std::string& name, const GruData& layer) {
    add_matrix(name + ".weight_ih", layer.weight_ih, layer.inputs);
    add_matrix(name + ".weight_hh", layer.weight_hh, layer.width);
    add_vector(name + ".bias_ih", layer.bias_ih);
    add_vector(name + ".bias_hh", layer.bias_hh);
    add_vector(name + ".initial_state", layer.initial_state);
  }

  template <class Layer>
  void add_stack(std::string_view name, const std::vector<Layer>& layers) {
    for (std::size_t i = 0; i < layers.size(); ++i) add_layer(layer_name(name, i), layers[i]);
  }

  StateList state_;
};

Metadata metadata_of(const PolicyData& data) {
  Metadata metadata = {
      {"activation", std::string(name_of(data.activation))},
      {"squash", data.squash == Squash::kTanh ? "tanh" : "clip"},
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

class PolicyReader {
 public:
  explicit PolicyReader(ByteSource source) : file_(std::move(source), kPolicyFormat) {}

  Policy read() {
    PolicyData data;
    read_tensors(data);
    read_function(data);
    read_origin(data);
    try {
      check_policy_data(data);
      return Policy(std::move(data));
    } catch (const ConfigError& error) {
      file_.fail(error.what());
    }
  }

 private:
  struct Matrix {
    int rows;
    int cols;
    std::vector<float> values;
  };

  void read_tensors(PolicyData& data) {
    data.observation_mean = optional_vector("observation_mean");
    data.observation_scale = optional_vector("observation_scale");
    data.encoder = dense_stack("encoder");
    while (file_.has(layer_name("gru", data.gru.size()) + ".weight_ih")) {
      data.gru.push_back(gru(layer_name("gru", data.gru.size())));
    }
    data.hidden = dense_stack("hidden");
    data.output = dense("output");
    if (file_.has("log_std_output.weight")) data.log_std_output = dense("log_std_output");
    data.log_std = optional_vector("log_std");
    data.action_low = floats("action_low");
    data.action_high = floats("action_high");
    // Leaving a tensor out would silently give another function.
    for (const auto& entry : file_.tensors()) {
      if (!used_.contains(entry.first))
        file_.fail("no policy has a tensor " + in_quotes(entry.first));
    }
  }

  void read_function(PolicyData& data) const {
    const std::optional<Activation> activation = find_activation(file_.text("activation"));
    if (!activation) file_.fail_on_value("activation");
    data.activation = *activation;
    const std::string& squash = file_.text("squash");
    if (squash != "tanh" && squash != "clip") file_.fail_on_value("squash");
    data.squash = squash == "tanh" ? Squash::kTanh : Squash::kClip;
    data.previous_action = file_.flag("previous_action");
    data.observation_clip = static_cast<float>(file_.number("observation_clip"));
    data.observation_count = file_.number("observation_count");
    data.sees_privileged = file_.flag("sees_privileged");
    data.observation_names = names("observation_names");
    data.action_names = names("action_names");
    data.control_rate_hz = file_.number("control_rate_hz");
  }

  void read_origin(PolicyData& data) const {
    data.task = file_.text("task");
    data.is_built_in_task = file_.flag("built_in_task");
    data.algorithm = file_.text("algorithm");
    data.seed = file_.integer("seed");
    data.steps = file_.integer("steps");
    for (const auto& [key, text] : file_.metadata()) {
      if (key.starts_with(kMetadataPrefix))
        data.metadata[key.substr(kMetadataPrefix.size())] = text;
      if (!key.starts_with(kEnvPrefix)) continue;
      std::optional<Parameter> value = parse_json_parameter(text);
      if (!value) file_.fail_on_value(key);
      data.env[key.substr(kEnvPrefix.size())] = std::move(*value);
    }
  }

  std::vector<std::string> names(std::string_view key) const {
    std::optional<std::vector<std::string>> list = parse_json_strings(file_.text(key));
    if (!list) file_.fail_on_value(key);
    return std::move(*list);
  }

  std::vector<float> floats(const std::string& name, std::size_t dimensions = 1) {
    used_.insert(name);
    return file_.read_floats(name, dimensions);
  }

  std::vector<float> optional_vector(const std::string& name) {
    return file_.has(name) ? floats(name) : std::vector<float>();
  }

  Matrix matrix(const std::string& name) {
    std::vector<float> values = floats(name, 2);
    // Without elements, the size of the file would not bound the other dimension.
    if (values.empty() || values.size() > std::numeric_limits<int>::max()) {
      file_.fail(fmt::format("the tensor '{}' cannot have {} elements", name, values.size()));
    }
    const std::vector<std::uint64_t>& shape = file_.tensors().at(name).shape;
    return {static_cast<int>(shape[0]), static_cast<int>(shape[1]), std::move(values)};
  }

  DenseData dense(const std::string& name) {
    Matrix weight = matrix(name + ".weight");
    return {weight.cols, weight.rows, std::move(weight.values), floats(name + ".bias")};
  }

  std::vector<DenseData> dense_stack(std::string_view name) {
    std::vector<DenseData> layers;
    while (file_.has(layer_name(name, layers.size()) + ".weight")) {
      layers.push_back(dense(layer_name(name, layers.size())));
    }
    return layers;
  }

  GruData gru(const std::string& name) {
    Matrix input = matrix(name + ".weight_ih");
    Matrix hidden = matrix(name + ".weight_hh");
    return {input.cols,
            hidden.cols,
            std::move(input.values),
            std::move(hidden.values),
            floats(name + ".bias_ih"),
            floats(name + ".bias_hh"),
            floats(name + ".initial_state")};
  }

  SafetensorsReader file_;
  std::set<std::string> used_;
};

}  // namespace

std::string policy_to_bytes(const Policy& policy) {
  StateList tensors = TensorLister().list(policy.data());
  std::string bytes;
  write_safetensors(kPolicyFormat, metadata_of(policy.data()), tensors.arrays(),
                    [&bytes](std::string_view piece) { bytes += piece; });
  return bytes;
}

Policy policy_from_bytes(std::string_view bytes, const std::string& name) {
  return PolicyReader(ByteSource(bytes, name)).read();
}

Policy Policy::load(const std::string& path) { return PolicyReader(ByteSource::open(path)).read(); }

void Policy::save(const std::string& path) const { write_file(path, policy_to_bytes(*this)); }

}  // namespace alula
