#include "policy/actor_arrays.h"

#include <algorithm>

#include "policy/backend.h"

namespace alula {
namespace {

std::vector<float> downloaded(Device& device, std::span<const float> values) {
  std::vector<float> copy(values.size());
  device.download(values.data(), values.size_bytes(), copy.data());
  return copy;
}

/// visit(name, values, is_matrix), with each array's transpose. Where the output layer gives the
/// log std too, a policy holds that half as a layer of its own.
template <class Visit>
void for_each_array(const Model& model, float* parameters, int action_size, const Visit& visit) {
  model.for_each_block([&](const Layer* layer, const Block& block) {
    const Matrix values = block.in(parameters);
    const bool is_matrix = block.role != Block::kVector;
    const bool is_split = layer == &model.layers().back() && values.cols > action_size;
    visit(array_name(layer, block.name), is_split ? values.col_range(0, action_size) : values,
          is_matrix);
    if (!is_split) return;
    visit(std::string("log_std_output.") + block.name, values.col_range(action_size, action_size),
          is_matrix);
  });
}

}  // namespace

void load_weights(const PolicyData& data, Device& device, const Network& actor) {
  std::vector<float> parameters = downloaded(device, actor.parameters());
  for_each_array(
      actor.model(), parameters.data(), data.unit_size(),
      [&](const std::string& name, Matrix values, bool /*is_matrix*/) {
        const auto found = data.weights.find(name);
        if (found == data.weights.end()) return;
        cpu_device().transpose({found->second.values.data(), values.cols, values.rows}, values);
      });
  device.upload(parameters.data(), actor.parameters().size_bytes(), actor.parameters().data());
}

void store_weights(Device& device, const Network& actor, int action_size, PolicyData& data) {
  std::vector<float> parameters = downloaded(device, actor.parameters());
  for_each_array(actor.model(), parameters.data(), action_size,
                 [&](const std::string& name, Matrix values, bool is_matrix) {
                   Tensor& tensor = data.weights[name];
                   tensor = {std::vector<float>(values.size()), is_matrix ? values.rows : 0};
                   cpu_device().transpose(values, {tensor.values.data(), values.cols, values.rows});
                 });
}

void load_normalizer(const PolicyData& data, InputEncoder& encoder, double least_count) {
  // Statistics of unknown weight should not be swept away by the first few observations.
  constexpr double kLeastCount = 10'000;
  if (!encoder.normalizer) return;
  encoder.normalizer->assign(data.observation_mean, data.observation_scale, data.observation_clip,
                             std::max({data.observation_count, kLeastCount, least_count}));
}

void store_normalizer(Device& device, const InputEncoder& encoder, PolicyData& data) {
  if (!encoder.normalizer) return;
  data.observation_mean = downloaded(device, encoder.normalizer->mean());
  data.observation_scale = downloaded(device, encoder.normalizer->scale());
  data.observation_clip = encoder.normalizer->limit();
  data.observation_count = encoder.normalizer->count();
}

}  // namespace alula
