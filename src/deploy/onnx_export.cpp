#include <cstddef>
#include <cstdint>
#include <limits>
#include <numbers>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include "alula/errors.h"
#include "alula/export.h"
#include "deploy/onnx_graph.h"
#include "deploy/text.h"
#include "os/file.h"
#include "policy/action_bounds.h"
#include "policy/policy_data.h"

namespace alula {
namespace {

/// Follows the formulas above PolicyData, one method for each.
class OnnxTranslator final : Exporter {
 public:
  explicit OnnxTranslator(const PolicyData& data) : data_(data) {
    x_ = normalize(graph_.input("observation", data.observation_size()));
    if (data.memory_size() > 0) {
      graph_.input("state", data.memory_size());
      const std::string flag = read_memory(1);
      started_ = graph_.node("Greater", {flag, graph_.scalar(0)});
      next_memory_.push_back(clip(flag, 1, 1));
    }
    if (data.previous_action) x_ = concat({x_, read_memory(data.unit_size())});
    data.export_layers(*this);
    graph_.output("action", data.is_discrete() ? choose() : squash(), data.action_size());
    if (data.previous_action) next_memory_.insert(next_memory_.begin() + 1, x_);
    if (!next_memory_.empty())
      graph_.output("next_state", concat(next_memory_), data.memory_size());
  }

  const onnx::Graph& graph() const { return graph_; }

 private:
  std::string normalize(const std::string& x) {
    if (data_.observation_mean.empty()) return x;
    const std::string centred = graph_.node("Sub", {x, graph_.vector(data_.observation_mean)});
    const std::string scaled =
        graph_.node("Mul", {centred, graph_.vector(data_.observation_scale)});
    return clip(scaled, -data_.observation_clip, data_.observation_clip);
  }

  void dense(const Layer& layer, const Block& weight, const Block& bias) override {
    x_ = affine(x_, data_.values(layer, weight.name), data_.values(layer, bias.name));
  }

  std::string affine(const std::string& x, std::span<const float> weight,
                     std::span<const float> bias) {
    const onnx::Graph::Shape shape = {std::ssize(bias), std::ssize(weight) / std::ssize(bias)};
    return graph_.node("Gemm", {x, graph_.floats(weight, shape), graph_.vector(bias)},
                       {{"transB", 1}});
  }

  void activate(Activation f, int /*size*/) override { x_ = activated(f, x_); }

  std::string activated(Activation f, const std::string& x) {
    switch (f) {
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
  void gru(const Layer& layer) override {
    const int width = layer.outputs;
    const auto array = [&](const char* name) { return std::span(data_.values(layer, name)); };
    const std::string h =
        graph_.node("Where", {started_, read_memory(width), graph_.vector(array("initial_state"))});
    const std::string from_x = affine(x_, array("weight_ih"), array("bias_ih"));
    const std::string from_h = affine(h, array("weight_hh"), array("bias_hh"));
    const std::string sum = graph_.node("Add", {from_x, from_h});
    const std::string r = graph_.node("Sigmoid", {columns(sum, 0, width)});
    const std::string z = graph_.node("Sigmoid", {columns(sum, width, width)});
    const std::string recalled = graph_.node("Mul", {r, columns(from_h, 2 * width, width)});
    const std::string n =
        graph_.node("Tanh", {graph_.node("Add", {columns(from_x, 2 * width, width), recalled})});
    x_ = graph_.node("Add", {n, graph_.node("Mul", {z, graph_.node("Sub", {h, n})})});
    next_memory_.push_back(x_);
  }

  // These two leave the unit action in `x_`, and return the action.

  std::string choose() {
    const ActionBounds bounds(data_);
    std::vector<std::string> indices;
    std::vector<std::string> one_hots;
    int first = 0;
    for (const int end : bounds.ends()) {
      const std::string logits = columns(x_, first, end - first);
      indices.push_back(to_floats(graph_.node("ArgMax", {logits}, {{"axis", 1}})));
      std::vector<float> all(end - std::exchange(first, end));
      std::iota(all.begin(), all.end(), 0.0F);
      if (!data_.previous_action) continue;
      one_hots.push_back(to_floats(graph_.node("Equal", {indices.back(), graph_.vector(all)})));
    }
    if (data_.previous_action) x_ = concat(one_hots);
    return graph_.node("Add", {concat(indices), graph_.vector(data_.action_low)});
  }

  std::string squash() {
    const bool is_tanh = data_.distribution.squash == Distribution::Squash::kTanh;
    x_ = is_tanh ? graph_.node("Tanh", {x_}) : clip(x_, -1, 1);
    const ActionBounds bounds(data_);
    std::vector<float> centres;
    std::vector<float> radii;
    for (const ActionBounds::Range& range : bounds.ranges()) {
      centres.push_back(range.centre);
      radii.push_back(range.radius);
    }
    std::string x = graph_.node("Mul", {x_, graph_.vector(radii)});
    x = graph_.node("Add", {x, graph_.vector(centres)});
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

  std::string to_floats(const std::string& x) {
    return graph_.node("Cast", {x}, {{"to", onnx::kDataTypeFloat}});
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
  onnx::Graph graph_;
  std::string x_;        // the running vector
  std::string started_;  // whether the episode has begun
  std::vector<std::string> next_memory_;
  int memory_read_ = 0;
};

}  // namespace

void export_onnx(const Policy& policy, const std::string& path) {
  std::string description;
  for (const std::string& line : describe_policy(policy.data())) description += line + '\n';
  const std::string model = OnnxTranslator(policy.data()).graph().model(description);
  if (model.size() > static_cast<std::size_t>(std::numeric_limits<std::int32_t>::max())) {
    throw WriteError("cannot write " + path + ": the policy exceeds the 2 GiB of an ONNX file");
  }
  write_file(path, model);
}

}  // namespace alula
