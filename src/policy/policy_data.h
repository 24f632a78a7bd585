#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "alula/parameters.h"
#include "kernels/activation.h"

namespace alula {

/// y = weight · x + bias, with the weight as outputs × inputs (PyTorch's Linear).
struct DenseData {
  int inputs = 0;
  int outputs = 0;
  std::vector<float> weight;
  std::vector<float> bias;

  bool operator==(const DenseData&) const = default;
};

/// PyTorch's GRU: each weight and bias stacks the gates r, z, n.
struct GruData {
  int inputs = 0;
  int width = 0;
  std::vector<float> weight_ih;  // 3 width × inputs
  std::vector<float> weight_hh;  // 3 width × width
  std::vector<float> bias_ih;
  std::vector<float> bias_hh;
  std::vector<float> initial_state;

  bool operator==(const GruData&) const = default;
};

/// How the network's output is brought into [-1, 1].
enum class Squash { kTanh, kClip };

/// All of a policy, as plain arrays: what files hold and exporters read. One step computes
///
///   x = clamp((observation - observation_mean) · observation_scale, ±observation_clip)
///   x = [x, previous unit action]                       if `previous_action`; zeros at a start
///   x = output(hidden(gru(encoder(x))))                 `activation` after encoder and hidden
///   layers u = squash(x)                                       the unit action action =
///   clamp((high + low) / 2 + u · (high - low) / 2, low, high)
///
/// A recurrent policy's memory is [1, previous unit action if used, each GRU's state], and all
/// zeros before an episode's first step, where the GRUs take their initial_state.
struct PolicyData {
  std::vector<float> observation_mean;  // empty without normalisation, and then nothing is clipped
  std::vector<float> observation_scale;
  float observation_clip = 0;
  double observation_count = 0;  // lets fine-tuning continue the running statistics

  bool previous_action = false;
  std::vector<DenseData> encoder;
  std::vector<GruData> gru;
  std::vector<DenseData> hidden;
  DenseData output;
  Activation activation = Activation::kRelu;
  Squash squash = Squash::kTanh;

  // Only sampling and fine-tuning read these. A policy has at most one of them.
  DenseData log_std_output;    // SAC: a second output layer
  std::vector<float> log_std;  // PPO: one per action element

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

  int action_size() const { return output.outputs; }
  int observation_size() const;
  int memory_size() const;

  bool operator==(const PolicyData&) const = default;
};

/// Throws ConfigError, naming the array, unless the shapes chain and every number is finite.
void check_policy_data(const PolicyData& data);

}  // namespace alula
