#include <cstddef>
#include <cstdint>
#include <limits>
#include <numbers>
#include <string>
#include <vector>

#include "alula/errors.h"
#include "alula/export.h"
#include "export/action_map.h"
#include "export/onnx_graph.h"
#include "export/text.h"
#include "io/file.h"
#include "policy/policy_data.h"

namespace alula {
namespace {

/// Follows the formulas above PolicyData, one method for each.
class Translator {
 public:
  explicit Translator(const PolicyData& data) : data_(data) {
    std::string x = normalize(graph_.input("observation", data.observation_size()));
    std::vector<std::string> next_memory;
    std::string started;
    if (data.memory_size() > 0) {
      graph_.input("state", data.memory_size());
      const std::string flag = read_memory(1);
      started = graph_.node("Greater", {flag, graph_.scalar(0)});
      next_memory.push_back(clip(flag, 1, 1));
    }
    if (data.previous_action) x = concat({x, read_memory(data.action_size())});

    for (const DenseData& layer : data.encoder) x = activate(dense(layer, x));
    for (const GruData& layer : data.gru) x = next_memory.emplace_back(gru(layer, x, started));
    for (const DenseData& layer : data.hidden) x = activate(dense(layer, x));
    x = dense(data.output, x);
    x = data.squash == Squash::kTanh ? graph_.node("Tanh", {x}) : clip(x, -1, 1);

    graph_.output("action", to_bounds(x), data.action_size());
    if (data.previous_action) next_memory.insert(next_memory.begin() + 1, x);
    if (!next_memory.empty()) graph_.output("next_state", concat(next_memory), data.memory_size());
  }

  const OnnxGraph& graph() const { return graph_; }

 private:
  std::string normalize(const std::string& x) {
    if (data_.observation_mean.empty()) return x;
    const std::string centred = graph_.node("Sub", {x, graph_.vector(data_.observation_mean)});
    const std::string scaled =
        graph_.node("Mul", {centred, graph_.vector(data_.observation_scale)});
    return clip(scaled, -data_.observation_clip, data_.observation_clip);
  }

  std::string dense(const DenseData& layer, const std::string& x) {
    return graph_.node(
        "Gemm",
        {x, graph_.floats(layer.weight, {layer.outputs, layer.inputs}), graph_.vector(layer.bias)},
        {{"transB", 1}});
  }

  std::string activate(const std::string& x) {
    switch (data_.activation) {
      case Activation::kRelu:
        return graph_.node("Relu", {x});
      case Activation::kTanh:
        return graph_.node("Tanh", {x});
      case Activation::kFastTanh:
        return fast_tanh(clip(x, -3, 3));
      case Activation::kElu:
        return graph_.node("Elu", {x});
      case Activation::kGelu:
        return gelu(x);
      case Activation::kNone:
        break;
    }
    return x;
  }

  /// x (27 + x²) / (27 + 9 x²)
  std::string fast_tanh(const std::string& x) {
    const std::string square = graph_.node("Mul", {x, x});
    const std::string numerator = graph_.node("Mul", {x, with_scalar("Add", square, 27)});
    return graph_.node("Div", {numerator, with_scalar("Add", with_scalar("Mul", square, 9), 27)});
  }

  /// x (1 + erf(x / √2)) / 2, in the order that runtimes recognise and fuse.
  std::string gelu(const std::string& x) {
    const std::string erf =
        graph_.node("Erf", {with_scalar("Div", x, std::numbers::sqrt2_v<float>)});
    return with_scalar("Mul", graph_.node("Mul", {x, with_scalar("Add", erf, 1)}), 0.5F);
  }

  /// One step, spelt out: converters for microcontrollers fail on the operator GRU.
  std::string gru(const GruData& layer, const std::string& x, const std::string& started) {
    const int width = layer.width;
    const std::string h =
        graph_.node("Where", {started, read_memory(width), graph_.vector(layer.initial_state)});
    const std::string from_x = dense({layer.inputs, 3 * width, layer.weight_ih, layer.bias_ih}, x);
    const std::string from_h = dense({width, 3 * width, layer.weight_hh, layer.bias_hh}, h);
    const std::string sum = graph_.node("Add", {from_x, from_h});
    const std::string r = graph_.node("Sigmoid", {columns(sum, 0, width)});
    const std::string z = graph_.node("Sigmoid", {columns(sum, width, width)});
    const std::string recalled = graph_.node("Mul", {r, columns(from_h, 2 * width, width)});
    const std::string n =
        graph_.node("Tanh", {graph_.node("Add", {columns(from_x, 2 * width, width), recalled})});
    return graph_.node("Add", {n, graph_.node("Mul", {z, graph_.node("Sub", {h, n})})});
  }

  std::string to_bounds(const std::string& unit) {
    const ActionMap map(data_);
    std::string x = graph_.node("Mul", {unit, graph_.vector(map.half_range)});
    x = graph_.node("Add", {x, graph_.vector(map.middle)});
    x = graph_.node("Max", {x, graph_.vector(data_.action_low)});
    return graph_.node("Min", {x, graph_.vector(data_.action_high)});
  }

  /// The next `size` columns of the state.
  std::string read_memory(int size) {
    memory_read_ += size;
    return columns("state", memory_read_ - size, size);
  }

  std::string columns(const std::string& x, int first, int count) {
    return graph_.node("Slice",
                       {x, graph_.index(first), graph_.index(first + count), graph_.index(1)});
  }

  std::string concat(const std::vector<std::string>& parts) {
    return graph_.node("Concat", parts, {{"axis", 1}});
  }

  std::string clip(const std::string& x, float low, float high) {
    return graph_.node("Clip", {x, graph_.scalar(low), graph_.scalar(high)});
  }

  std::string with_scalar(std::string_view type, const std::string& x, float value) {
    return graph_.node(type, {x, graph_.scalar(value)});
  }

  const PolicyData& data_;
  OnnxGraph graph_;
  int memory_read_ = 0;
};

}  // namespace

void export_onnx(const Policy& policy, const std::string& path) {
  std::string description;
  for (const std::string& line : describe_policy(policy.data())) description += line + '\n';
  const std::string model = Translator(policy.data()).graph().model(description);
  if (model.size() > static_cast<std::size_t>(std::numeric_limits<std::int32_t>::max())) {
    throw WriteError("cannot write " + path + ": the policy exceeds the 2 GiB of an ONNX file");
  }
  write_file(path, model);
}

}  // namespace alula
