#pragma once

#include <cmath>
#include <cstddef>
#include <vector>

#include "alula/random.h"
#include "policy/policy_data.h"

namespace alula {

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
inline PolicyData random_policy(const PolicyShape& shape) {
  Random random(1, "policy");
  const auto draw = [&](int count, float low, float high) {
    std::vector<float> values(static_cast<std::size_t>(count));
    for (float& value : values) value = random.uniform(low, high);
    return values;
  };
  const auto weights = [&](int outputs, int inputs) {
    const float bound = std::sqrt(3.0F / static_cast<float>(inputs));
    return draw(outputs * inputs, -bound, bound);
  };
  int width = shape.observations + (shape.previous_action ? shape.actions : 0);
  const auto dense = [&](int outputs) {
    DenseData layer{width, outputs, weights(outputs, width), draw(outputs, -0.3F, 0.3F)};
    width = outputs;
    return layer;
  };

  PolicyData data;
  for (const int size : shape.encoder) data.encoder.push_back(dense(size));
  for (const int size : shape.gru) {
    data.gru.push_back({width, size, weights(3 * size, width), weights(3 * size, size),
                        draw(3 * size, -0.3F, 0.3F), draw(3 * size, -0.3F, 0.3F),
                        draw(size, -1.5F, 1.5F)});
    width = size;
  }
  for (const int size : shape.hidden) data.hidden.push_back(dense(size));
  data.output = dense(shape.actions);
  data.activation = shape.activation;
  data.squash = shape.squash;
  data.previous_action = shape.previous_action;
  data.action_low = draw(shape.actions, -3, 0.5F);
  data.action_high = draw(shape.actions, 1, 10);
  if (shape.normalizes) {
    data.observation_mean = draw(shape.observations, -1, 1);
    data.observation_scale = draw(shape.observations, 0.2F, 2);
    data.observation_clip = 10;
  }
  return data;
}

}  // namespace alula
