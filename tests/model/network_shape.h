#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "model/architecture.h"

namespace alula::test {

struct NetworkShape {
  int inputs = 0;
  std::vector<int> encoder{};
  std::vector<int> gru{};
  int side_inputs = 0;
  std::vector<int> hidden{};
  int outputs = 0;
  Activation activation = Activation::kRelu;
  bool layer_norm = false;
};

/// A critic, which can have all of that, with any number of outputs.
inline Model model_of(const NetworkShape& shape, Arena& objects, Block free = {}) {
  Settings settings;
  settings.critic_encoder = shape.encoder;
  settings.critic_gru = shape.gru;
  settings.critic_hidden = shape.hidden;
  settings.critic_activation = name_of(shape.activation);
  settings.critic_layer_norm = shape.layer_norm;
  const Model critic = critic_model(settings, shape.inputs, shape.side_inputs, objects);
  const std::span<Layer> layers = objects.array<Layer>(critic.layers().size());
  std::ranges::copy(critic.layers(), layers.begin());
  layers.back().outputs = shape.outputs;
  return Model(layers, free);
}

inline std::vector<Block> blocks_of(const Model& model) {
  std::vector<Block> blocks;
  model.for_each_block([&](const Layer* /*layer*/, const Block& each) { blocks.push_back(each); });
  return blocks;
}

/// Empty if there is none of that name.
inline Block find_block(const Model& model, const std::string& name) {
  Block found;
  model.for_each_block([&](const Layer* layer, const Block& block) {
    if (array_name(layer, block.name) == name) found = block;
  });
  return found;
}

}  // namespace alula::test
