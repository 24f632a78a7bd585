#include "policy/policy_data.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "alula/errors.h"
#include "formats/value.h"
#include "model/architecture.h"
#include "policy/action_bounds.h"

namespace alula {
namespace {

/// The arrays that are not weights. A file has the first two before the weights.
constexpr std::array<std::pair<const char*, std::vector<float> PolicyData::*>, 4> kVectors = {{
    {"observation_mean", &PolicyData::observation_mean},
    {"observation_scale", &PolicyData::observation_scale},
    {"action_low", &PolicyData::action_low},
    {"action_high", &PolicyData::action_high},
}};

void check_array(const std::string& name, const std::vector<float>& values, std::size_t size) {
  if (values.empty() && size > 0) throw ConfigError(fmt::format("the array '{}' is missing", name));
  if (values.size() != size) {
    throw ConfigError(fmt::format("'{}' has {} elements, but needs {}", name, values.size(), size));
  }
  if (!std::all_of(values.begin(), values.end(), [](float x) { return std::isfinite(x); })) {
    throw ConfigError(fmt::format("'{}' holds a number that is not finite", name));
  }
}

void check_dimensions(const std::string& name, const Tensor& tensor, bool is_matrix) {
  if (!tensor.values.empty() && (tensor.cols > 0) == is_matrix) return;
  throw ConfigError(fmt::format("the array '{}' must be {}, and not empty", name,
                                is_matrix ? "a matrix, outputs × inputs" : "a vector"));
}

const Tensor& checked_tensor(const PolicyData& data, const std::string& name, bool is_matrix) {
  const auto found = data.weights.find(name);
  if (found == data.weights.end())
    throw ConfigError(fmt::format("the array '{}' is missing", name));
  check_dimensions(name, found->second, is_matrix);
  return found->second;
}

std::string first_array(Layer layer) {
  layer.kind->declare(layer);
  return array_name(&layer, layer.blocks[0].name);
}

/// Sizes a layer by its first weight.
Layer sized(const PolicyData& data, Layer layer) {
  constexpr std::size_t kLargestWidth = 1 << 24;
  const std::string name = first_array(layer);
  const Tensor& weight = checked_tensor(data, name, true);
  layer.outputs = 1;
  layer.kind->declare(layer);
  const std::size_t inputs = weight.cols;
  const std::size_t outputs = weight.values.size() / inputs / layer.blocks[0].cols;
  if (outputs == 0 || std::max(inputs, outputs) > kLargestWidth) {
    throw ConfigError(
        fmt::format("'{}' cannot have {} inputs and {} outputs", name, inputs, outputs));
  }
  layer.inputs = weight.cols;
  layer.outputs = static_cast<int>(outputs);
  layer.kind->declare(layer);
  return layer;
}

void find_layers(PolicyData& data) {
  data.layers.clear();
  const auto add = [&](const Layer& layer) { data.layers.push_back(sized(data, layer)); };
  for (const Stack& stack : stacks()) {
    Layer layer{.kind = &stack.kind(), .stack = stack.name, .index = 0, .f = data.activation};
    for (; data.weights.contains(first_array(layer)); ++layer.index) add(layer);
  }
  add(output_layer(0, 0));

  using enum Distribution::Spread;
  const bool has_parameter = data.weights.contains("log_std");
  data.distribution.spread = data.weights.contains("log_std_output.weight")
                                 ? kOutput
                                 : (has_parameter ? kParameter : kNone);
  if (data.is_discrete() && data.distribution.spread != kNone) {
    throw ConfigError("a policy with the argmax squash has no 'log_std' or 'log_std_output'");
  }
  if (data.distribution.spread != kOutput) return;
  if (has_parameter) throw ConfigError("a policy cannot have both 'log_std_output' and 'log_std'");
  if (data.distribution.squash != Distribution::Squash::kTanh) {
    throw ConfigError("'log_std_output' needs the tanh squash");
  }
}

/// The name and shape of each of the weights, in the order of a file.
std::vector<std::pair<std::string, Block>> expected_weights(const PolicyData& data) {
  std::vector<Layer> layers = data.layers;
  if (data.distribution.spread == Distribution::Spread::kOutput) {
    layers.emplace_back(data.layers.back()).stack = "log_std_output";
  }
  std::vector<std::pair<std::string, Block>> expected;
  Model(layers, data.distribution.parameters(data.unit_size()))
      .for_each_block([&](const Layer* layer, const Block& block) {
        expected.emplace_back(array_name(layer, block.name), block);
      });
  return expected;
}

void check_weights(const PolicyData& data) {
  const auto expected = expected_weights(data);
  // Leaving an array out would silently give another function.
  const std::map<std::string, Block> by_name(expected.begin(), expected.end());
  for (const auto& entry : data.weights) {
    if (by_name.contains(entry.first)) continue;
    std::string layers;
    for (const Stack& stack : stacks()) layers += fmt::format("{}.N, ", stack.name);
    throw ConfigError(
        fmt::format("a policy has no array {}; layers are named {}and output, with N "
                    "counting from 0 without gaps",
                    in_quotes(entry.first), layers));
  }
  for (const auto& [name, block] : expected) {
    const Tensor& tensor = checked_tensor(data, name, block.role != Block::kVector);
    check_array(name, tensor.values, static_cast<std::size_t>(block.rows) * block.cols);
    if (tensor.cols == 0 || tensor.cols == block.rows) continue;
    throw ConfigError(
        fmt::format("'{}' has {} columns, but needs {}", name, tensor.cols, block.rows));
  }
  for (std::size_t i = 1; i < data.layers.size(); ++i) {
    const Layer& layer = data.layers[i];
    if (layer.inputs == data.layers[i - 1].outputs) continue;
    std::string name = array_name(&layer, "");
    name.pop_back();
    throw ConfigError(fmt::format("'{}' takes {} inputs, but is given {}", name, layer.inputs,
                                  data.layers[i - 1].outputs));
  }
}

void check_bounds(const PolicyData& data) {
  const int size = data.is_discrete() ? std::max(data.action_size(), 1) : data.unit_size();
  check_array("action_low", data.action_low, size);
  check_array("action_high", data.action_high, size);
  for (int i = 0; i < size; ++i) {
    if (data.action_low[i] > data.action_high[i]) {
      throw ConfigError(fmt::format("'action_low' is above 'action_high' in element {}", i));
    }
  }
  if (!data.is_discrete()) return;
  const std::string flaw = ActionBounds::discrete_flaw(data.action_low, data.action_high);
  if (!flaw.empty()) throw ConfigError("the argmax squash gives discrete actions, but " + flaw);
  if (const int choices = ActionBounds(data).unit_size(); choices != data.unit_size()) {
    throw ConfigError(fmt::format("'output' has {} outputs, but the actions have {} choices in all",
                                  data.unit_size(), choices));
  }
}

void check_names(const char* name, const std::vector<std::string>& names, std::size_t size) {
  if (names.empty() || names.size() == size) return;
  throw ConfigError(fmt::format("'{}' has {} names for {} elements", name, names.size(), size));
}

}  // namespace

void PolicyData::put(const std::string& name, Tensor tensor) {
  for (const auto& [known, member] : kVectors) {
    if (name != known) continue;
    check_dimensions(name, tensor, false);
    this->*member = std::move(tensor.values);
    return;
  }
  weights[name] = std::move(tensor);
}

std::vector<NamedArray> PolicyData::arrays() const {
  std::vector<NamedArray> all;
  for (const auto& [name, member] : kVectors) {
    if (member == &PolicyData::action_low) {
      for (const auto& entry : expected_weights(*this)) {
        const Tensor& tensor = weights.at(entry.first);
        all.push_back({entry.first, tensor.values, tensor.cols});
      }
    }
    if (!(this->*member).empty()) all.push_back({name, this->*member, 0});
  }
  return all;
}

const std::vector<float>& PolicyData::values(const Layer& layer, const char* block) const {
  return weights.at(array_name(&layer, block)).values;
}

void PolicyData::export_layers(Exporter& exporter) const {
  for (const Layer& layer : layers) layer.kind->export_to(exporter, layer);
}

int PolicyData::memory_size() const {
  int size = 0;
  for (const Layer& layer : layers) size += layer.has_memory ? layer.outputs : 0;
  return size == 0 ? 0 : 1 + previous_action_size() + size;
}

bool PolicyData::uses_activation() const {
  return std::ranges::any_of(layers,
                             [](const Layer& layer) { return layer.f != Activation::kNone; });
}

std::int64_t PolicyData::multiply_adds() const {
  std::int64_t count = 0;
  for (const Layer& layer : layers) {
    for (const Block& block : layer.blocks) {
      if (block.role != Block::kVector) count += std::int64_t{block.rows} * block.cols;
    }
  }
  return count;
}

void complete_policy_data(PolicyData& data) {
  if (data.activation == Activation::kNone) throw ConfigError("a policy needs an activation");
  find_layers(data);
  check_weights(data);
  if (data.previous_action && (data.memory_size() == 0 || data.observation_size() < 1)) {
    throw ConfigError(
        "'previous_action' needs a GRU, and more inputs than the action has elements");
  }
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
  check_bounds(data);
  check_names("observation_names", data.observation_names, data.observation_size());
  check_names("action_names", data.action_names, data.action_size());
}

}  // namespace alula
