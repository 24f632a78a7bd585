#include "policy/actor_arrays.h"

#include <algorithm>
#include <string>

#include "kernels/product.h"

namespace alula {
namespace {

/// Calls visit(array, block) for each array that both have. A block is its array's transpose.
template <class Data, class Actor, class Visit>
void for_each_array(Data& data, Actor& actor, const Visit& visit) {
  const auto visit_dense = [&](auto& layer, const std::string& name, int first_output) {
    visit(layer.weight, actor.block(name + ".weight").col_range(first_output, layer.outputs));
    visit(layer.bias, actor.block(name + ".bias").col_range(first_output, layer.outputs));
  };
  const auto visit_stack = [&](auto& layers, const std::string& name) {
    for (std::size_t i = 0; i < layers.size(); ++i)
      visit_dense(layers[i], name + std::to_string(i), 0);
  };
  visit_stack(data.encoder, "encoder.");
  for (std::size_t i = 0; i < data.gru.size(); ++i) {
    const std::string name = "gru." + std::to_string(i);
    visit(data.gru[i].weight_ih, actor.block(name + ".weight_ih"));
    visit(data.gru[i].weight_hh, actor.block(name + ".weight_hh"));
    visit(data.gru[i].bias_ih, actor.block(name + ".bias_ih"));
    visit(data.gru[i].bias_hh, actor.block(name + ".bias_hh"));
    visit(data.gru[i].initial_state, actor.block(name + ".initial_state"));
  }
  visit_stack(data.hidden, "hidden.");
  visit_dense(data.output, "output", 0);
  if (data.log_std_output.outputs > 0 && actor.shape().outputs > data.action_size()) {
    visit_dense(data.log_std_output, "output", data.action_size());
  }
  if (!data.log_std.empty() && actor.shape().log_std_size > 0) {
    visit(data.log_std, actor.block("log_std"));
  }
}

DenseData empty_dense(int inputs, int outputs) { return {inputs, outputs, {}, {}}; }

}  // namespace

NetworkShape shape_of(const PolicyData& data) {
  NetworkShape shape{
      .inputs = data.observation_size() + (data.previous_action ? data.action_size() : 0),
      .outputs = data.action_size() + data.log_std_output.outputs,
      .activation = data.activation,
  };
  for (const DenseData& layer : data.encoder) shape.encoder.push_back(layer.outputs);
  for (const GruData& layer : data.gru) shape.gru.push_back(layer.width);
  for (const DenseData& layer : data.hidden) shape.hidden.push_back(layer.outputs);
  return shape;
}

void load_weights(const PolicyData& data, Network& actor) {
  for_each_array(data, actor, [](const std::vector<float>& array, Matrix block) {
    kernels::transpose({array.data(), block.cols, block.rows}, block);
  });
}

void store_weights(const Network& actor, int action_size, PolicyData& data) {
  const NetworkShape& shape = actor.shape();
  int width = shape.inputs;
  for (const int next : shape.encoder) {
    data.encoder.push_back(empty_dense(std::exchange(width, next), next));
  }
  for (const int next : shape.gru) {
    data.gru.push_back({std::exchange(width, next), next, {}, {}, {}, {}, {}});
  }
  for (const int next : shape.hidden) {
    data.hidden.push_back(empty_dense(std::exchange(width, next), next));
  }
  data.output = empty_dense(width, action_size);
  if (shape.outputs > action_size) data.log_std_output = data.output;
  data.log_std.resize(shape.log_std_size);
  data.activation = shape.activation;

  for_each_array(data, actor, [](std::vector<float>& array, ConstMatrix block) {
    array.resize(block.size());
    kernels::transpose(block, {array.data(), block.cols, block.rows});
  });
}

void load_normalizer(const PolicyData& data, InputEncoder& encoder) {
  // Statistics of unknown weight should not be swept away by the first few observations.
  constexpr double kLeastCount = 10'000;
  if (!encoder.normalizer) return;
  encoder.normalizer->assign(data.observation_mean, data.observation_scale, data.observation_clip,
                             std::max(data.observation_count, kLeastCount));
}

void store_normalizer(const InputEncoder& encoder, PolicyData& data) {
  if (!encoder.normalizer) return;
  data.observation_mean = encoder.normalizer->mean();
  data.observation_scale = encoder.normalizer->scale();
  data.observation_clip = encoder.normalizer->limit();
  data.observation_count = encoder.normalizer->count();
}

}  // namespace alula
