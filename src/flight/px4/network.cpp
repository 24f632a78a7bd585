#include "flight/px4/network.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

#include "alula/errors.h"
#include "flight/px4/raptor.h"

namespace alula::raptor {
namespace {

/// The module does not start if its mean error over these first steps reaches the limit.
constexpr int kTestedSteps = 5;
constexpr double kErrorLimit = 1e-5;
constexpr double kErrorMargin = 4;  // for another processor's rounding

template <class T>
std::vector<T> through(const Dense& layer, const std::vector<T>& x) {
  std::vector<T> y;
  auto row = layer.weights.values.begin();
  for (const T bias : layer.biases.values) {
    y.push_back(std::inner_product(x.begin(), x.end(), row, bias));
    row += layer.weights.cols;
  }
  return y;
}

/// Policy::act will not do: it clips, and has one precision.
template <class T>
std::vector<T> step(const Network& network, std::span<const float> input, std::vector<T>& memory) {
  std::vector<T> encoded = through(network.encoder, std::vector<T>(input.begin(), input.end()));
  for (T& value : encoded) value = std::max<T>(value, 0);
  const std::vector<T> fresh = through(network.gru_input, encoded);
  const std::vector<T> kept = through(network.gru_hidden, memory);
  const auto gate = [&](int i) { return 1 / (1 + std::exp(-fresh[i] - kept[i])); };
  for (int i = 0; i < kWidth; ++i) {
    const T candidate = std::tanh(fresh[2 * kWidth + i] + gate(i) * kept[2 * kWidth + i]);
    memory[i] = std::lerp(candidate, memory[i], gate(kWidth + i));
  }
  return through(network.output, memory);
}

template <class T>
std::vector<float> outputs_of(const Network& network, std::span<const float> inputs, int steps) {
  const std::vector<float>& first = network.first_memory.values;
  std::vector memories(kExampleSequences, std::vector<T>(first.begin(), first.end()));
  std::vector<float> outputs;
  for (int row = 0; row < steps * kExampleSequences; ++row) {
    for (const T value : step(network, inputs.first(kInputs), memories[row % kExampleSequences])) {
      outputs.push_back(static_cast<float>(value));
    }
    inputs = inputs.subspan(kInputs);
  }
  return outputs;
}

}  // namespace

Network network_of(const PolicyData& data) {
  const std::array<std::size_t, kOutputs> actions = require_fit(data);
  const auto array = [&](const char* name) -> const Tensor& { return data.weights.at(name); };
  const Dense encoder{array("encoder.0.weight"), array("encoder.0.bias")};
  const Dense output{array("output.weight"), array("output.bias")};
  Network network{encoder,
                  {array("gru.0.weight_ih"), array("gru.0.bias_ih")},
                  {array("gru.0.weight_hh"), array("gru.0.bias_hh")},
                  array("gru.0.initial_state"),
                  output};
  for (std::size_t to = 0; to < actions.size(); ++to) {
    const std::size_t from = actions[to];
    network.output.biases.values[to] = output.biases.values[from];
    for (std::size_t unit = 0; unit < kWidth; ++unit) {
      network.output.weights.values[to * kWidth + unit] =
          output.weights.values[from * kWidth + unit];
      const std::size_t previous = (unit + 1) * kInputs - kOutputs;
      network.encoder.weights.values[previous + to] = encoder.weights.values[previous + from];
    }
  }
  return network;
}

Example make_example(const Network& network) {
  Example example;
  Random random(0, "raptor example");
  example.inputs.resize(std::size_t{kExampleSteps} * kExampleSequences * kInputs);
  for (float& input : example.inputs) input = static_cast<float>(random.uniform(-0.5, 0.5));
  example.outputs = outputs_of<double>(network, example.inputs, kExampleSteps);

  const std::vector<float> rounded = outputs_of<float>(network, example.inputs, kTestedSteps);
  double error = 0;
  for (std::size_t i = 0; i < rounded.size(); ++i) {
    error += std::abs(rounded[i] - example.outputs[i]) / static_cast<double>(rounded.size());
  }
  if (!(error < kErrorLimit / kErrorMargin)) {
    throw ConfigError(fmt::format(
        "this policy's weights are so large that PX4's self-test could fail: rounding changes its "
        "outputs by {:.2g}, and the module allows {:g}; train it again with a lower learning_rate",
        error, kErrorLimit));
  }
  return example;
}

}  // namespace alula::raptor
