#pragma once

#include <cmath>
#include <cstddef>
#include <vector>

#include "alula/random.h"
#include "policy/policy_data.h"

namespace alula {

using Squash = Distribution::Squash;

inline void put_dense(PolicyData& data, const std::string& name, const std::vector<float>& weight,
                      const std::vector<float>& bias) {
  data.put(name + ".weight", {weight, static_cast<int>(weight.size() / bias.size())});
  data.put(name + ".bias", {bias});
}

struct PolicyShape {
  int observations = 5;
  int actions = 3;
  std::vector<int> encoder{};
  std::vector<int> gru{};
  std::vector<int> hidden{};
  Activation activation = Activation::kRelu;
  Squash squash = Squash::kTanh;
  bool normalizes = false;
  bool previous_action = false;
};

/// A policy in which every array matters: no bias is zero, and no two bounds are alike.
inline PolicyData random_policy(const PolicyShape& shape, std::uint64_t seed = 1) {
  Random random(seed, "policy");
  const auto draw = [&](int count, float low, float high) {
    std::vector<float> values(static_cast<std::size_t>(count));
    for (float& value : values) value = random.uniform(low, high);
    return values;
  };
  const auto weights = [&](int outputs, int inputs) {
    const float bound = std::sqrt(3.0F / static_cast<float>(inputs));
    return draw(outputs * inputs, -bound, bound);
  };
  const bool is_discrete = shape.squash == Squash::kArgmax;  // then element i has i + 2 choices
  const int last = is_discrete ? shape.actions * (shape.actions + 3) / 2 : shape.actions;
  int width = shape.observations + (shape.previous_action ? last : 0);
  PolicyData data;
  const auto add_dense = [&](const std::string& name, int outputs) {
    const std::vector<float> weight = weights(outputs, std::exchange(width, outputs));
    put_dense(data, name, weight, draw(outputs, -0.3F, 0.3F));
  };
  const auto add_stack = [](const std::string& stack, const std::vector<int>& widths,
                            const auto& add) {
    for (std::size_t i = 0; i < widths.size(); ++i) add(stack + std::to_string(i), widths[i]);
  };
  add_stack("encoder.", shape.encoder, add_dense);
  add_stack("gru.", shape.gru, [&](const std::string& name, int size) {
    data.put(name + ".weight_ih", {weights(3 * size, width), width});
    data.put(name + ".weight_hh", {weights(3 * size, size), size});
    data.put(name + ".bias_ih", {draw(3 * size, -0.3F, 0.3F)});
    data.put(name + ".bias_hh", {draw(3 * size, -0.3F, 0.3F)});
    data.put(name + ".initial_state", {draw(size, -1.5F, 1.5F)});
    width = size;
  });
  add_stack("hidden.", shape.hidden, add_dense);
  add_dense("output", last);
  data.activation = shape.activation;
  data.distribution.squash = shape.squash;
  data.previous_action = shape.previous_action;
  data.action_low = draw(shape.actions, -3, 0.5F);
  data.action_high = draw(shape.actions, 1, 10);
  for (int i = 0; is_discrete && i < shape.actions; ++i) {
    data.action_low[i] = std::round(data.action_low[i]);
    data.action_high[i] = data.action_low[i] + static_cast<float>(i + 1);
  }
  if (shape.normalizes) {
    data.observation_mean = draw(shape.observations, -1, 1);
    data.observation_scale = draw(shape.observations, 0.2F, 2);
    data.observation_clip = 10;
  }
  complete_policy_data(data);
  return data;
}

}  // namespace alula
