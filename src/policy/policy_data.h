#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "alula/parameters.h"
#include "model/distribution.h"

namespace alula {

/// One array in PyTorch's layout: a weight is outputs × inputs, and a GRU's stack the gates r, z,
/// n.
struct Tensor {
  std::vector<float> values;
  int cols = 0;  // 0 for a vector

  bool operator==(const Tensor&) const = default;
};

struct NamedArray {
  std::string name;
  std::span<const float> values;
  int cols;
};

/// All of a policy, as plain arrays: what files hold and exporters read. One step computes
///
///   x = clamp((observation - observation_mean) · observation_scale, ±observation_clip)
///   x = [x, previous unit action]      if `previous_action`; zeros at a start
///   u = squash(layers(x))              the unit action
///   action = clamp((high + low) / 2 + u · (high - low) / 2, low, high)
///
/// With the argmax squash, each element of the action has high - low + 1 outputs. In u the first
/// largest of them is 1 and the others are 0, and the action is low + that one's index.
///
/// A recurrent policy's memory is [1, previous unit action if used, each GRU's state], and all
/// zeros before an episode's first step, where the GRUs take their initial_state.
struct PolicyData {
  std::vector<float> observation_mean;  // empty without normalisation, and then nothing is clipped
  std::vector<float> observation_scale;
  float observation_clip = 0;
  double observation_count = 0;  // lets fine-tuning continue the running statistics

  bool previous_action = false;
  Activation activation = Activation::kRelu;
  /// By the names in files. Only sampling and fine-tuning read "log_std" or "log_std_output.…".
  std::map<std::string, Tensor> weights;

  // The layers and the spread follow from the weights.
  std::vector<Layer> layers;
  Distribution distribution = kDeterministic;

  std::vector<float> action_low;
  std::vector<float> action_high;

  bool sees_privileged = false;                // its observation is the task's privileged one
  std::vector<std::string> observation_names;  // one per element, or none
  std::vector<std::string> action_names;
  double control_rate_hz = 0;

  std::string task;
  bool is_built_in_task = false;
  Parameters env;
  std::string algorithm;  // empty if trained elsewhere
  std::int64_t seed = 0;
  std::int64_t steps = 0;
  std::map<std::string, std::string> metadata;  // EnvSpec::metadata

  /// Sets any array by its name in files.
  void put(const std::string& name, Tensor tensor);

  // These need complete data.
  std::vector<NamedArray> arrays() const;  // in the order of a file
  const std::vector<float>& values(const Layer& layer, const char* block) const;
  void export_layers(Exporter& exporter) const;
  bool is_discrete() const { return distribution.is_discrete(); }
  int action_size() const { return static_cast<int>(action_low.size()); }
  int unit_size() const { return layers.back().outputs; }
  int previous_action_size() const { return previous_action ? unit_size() : 0; }
  int observation_size() const { return layers.front().inputs - previous_action_size(); }
  int memory_size() const;
  bool uses_activation() const;
  std::int64_t multiply_adds() const;  // of one step

  bool operator==(const PolicyData&) const = default;
};

/// Finds the layers and the spread. Throws ConfigError, naming the array, unless the shapes chain
/// and every number is finite. A Policy's data is complete.
void complete_policy_data(PolicyData& data);

}  // namespace alula
