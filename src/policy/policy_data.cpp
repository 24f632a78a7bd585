#include "policy/policy_data.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "alula/errors.h"

namespace alula {
namespace {

constexpr int kLargestWidth = 1 << 24;

void check_array(const std::string& name, const std::vector<float>& values, std::size_t size) {
  if (values.size() != size) {
    throw ConfigError(fmt::format("'{}' has {} elements, but needs {}", name, values.size(), size));
  }
  if (!std::all_of(values.begin(), values.end(), [](float x) { return std::isfinite(x); })) {
    throw ConfigError(fmt::format("'{}' holds a number that is not finite", name));
  }
}

void check_link(const std::string& name, int inputs, int outputs, int incoming) {
  if (std::min(inputs, outputs) < 1 || std::max(inputs, outputs) > kLargestWidth) {
    throw ConfigError(
        fmt::format("'{}' cannot have {} inputs and {} outputs", name, inputs, outputs));
  }
  if (inputs != incoming) {
    throw ConfigError(fmt::format("'{}' takes {} inputs, but is given {}", name, inputs, incoming));
  }
}

/// Returns the width that it hands on.
int check_layer(const std::string& name, const DenseData& layer, int incoming) {
  check_link(name, layer.inputs, layer.outputs, incoming);
  const std::size_t outputs = layer.outputs;
  check_array(name + ".weight", layer.weight, outputs * layer.inputs);
  check_array(name + ".bias", layer.bias, outputs);
  return layer.outputs;
}

int check_layer(const std::string& name, const GruData& layer, int incoming) {
  check_link(name, layer.inputs, layer.width, incoming);
  const std::size_t gates = std::size_t{3} * layer.width;
  check_array(name + ".weight_ih", layer.weight_ih, gates * layer.inputs);
  check_array(name + ".weight_hh", layer.weight_hh, gates * layer.width);
  check_array(name + ".bias_ih", layer.bias_ih, gates);
  check_array(name + ".bias_hh", layer.bias_hh, gates);
  check_array(name + ".initial_state", layer.initial_state, layer.width);
  return layer.width;
}

template <class Layer>
int check_stack(const char* name, const std::vector<Layer>& layers, int width) {
  for (std::size_t i = 0; i < layers.size(); ++i) {
    width = check_layer(fmt::format("{}.{}", name, i), layers[i], width);
  }
  return width;
}

int first_layer_inputs(const PolicyData& data) {
  if (!data.encoder.empty()) return data.encoder[0].inputs;
  if (!data.gru.empty()) return data.gru[0].inputs;
  return data.hidden.empty() ? data.output.inputs : data.hidden[0].inputs;
}

void check_layers(const PolicyData& data) {
  int width = check_stack("encoder", data.encoder, first_layer_inputs(data));
  width = check_stack("gru", data.gru, width);
  width = check_stack("hidden", data.hidden, width);
  check_layer("output", data.output, width);
  if (data.log_std_output != DenseData()) {
    if (check_layer("log_std_output", data.log_std_output, width) != data.action_size()) {
      throw ConfigError("'log_std_output' needs as many outputs as 'output'");
    }
    if (data.squash != Squash::kTanh) throw ConfigError("'log_std_output' needs the tanh squash");
    check_array("log_std", data.log_std, 0);
  }
  if (!data.log_std.empty()) check_array("log_std", data.log_std, data.action_size());
  if (data.activation == Activation::kNone) throw ConfigError("a policy needs an activation");
  if (data.previous_action && (data.gru.empty() || data.observation_size() < 1)) {
    throw ConfigError(
        "'previous_action' needs a GRU, and more inputs than the action has elements");
  }
}

void check_names(const char* name, const std::vector<std::string>& names, std::size_t size) {
  if (names.empty() || names.size() == size) return;
  throw ConfigError(fmt::format("'{}' has {} names for {} elements", name, names.size(), size));
}

}  // namespace

int PolicyData::observation_size() const {
  return first_layer_inputs(*this) - (previous_action ? action_size() : 0);
}

int PolicyData::memory_size() const {
  if (gru.empty()) return 0;
  int size = 1 + (previous_action ? action_size() : 0);
  for (const GruData& layer : gru) size += layer.width;
  return size;
}

void check_policy_data(const PolicyData& data) {
  check_layers(data);
  const std::size_t normalized = data.observation_mean.empty() ? 0 : data.observation_size();
  check_array("observation_mean", data.observation_mean, normalized);
  check_array("observation_scale", data.observation_scale, normalized);
  check_array("observation_clip", {data.observation_clip}, 1);
  if (normalized > 0 && data.observation_clip <= 0) {
    throw ConfigError("'observation_clip' must be above 0");
  }
  for (const double number : {data.observation_count, data.control_rate_hz}) {
    if (!std::isfinite(number) || number < 0) {
      throw ConfigError(
          "'observation_count' and 'control_rate_hz' must be finite and not negative");
    }
  }
  check_array("action_low", data.action_low, data.action_size());
  check_array("action_high", data.action_high, data.action_size());
  for (std::size_t i = 0; i < data.action_low.size(); ++i) {
    if (data.action_low[i] > data.action_high[i]) {
      throw ConfigError(fmt::format("'action_low' is above 'action_high' in element {}", i));
    }
  }
  check_names("observation_names", data.observation_names, data.observation_size());
  check_names("action_names", data.action_names, data.action_size());
}

}  // namespace alula
