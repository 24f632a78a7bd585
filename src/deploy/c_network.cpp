#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <map>
#include <span>
#include <string_view>
#include <utility>

#include "deploy/c_parts.h"
#include "deploy/text.h"
#include "policy/action_bounds.h"

namespace alula {
namespace {

/// The outputs that dense() in arithmetic.c.in computes together.
constexpr std::array<std::size_t, 3> kBlockSizes = {16, 4, 1};

/// PyTorch stacks the gates as r, z, n; gru() in arithmetic.c.in takes them as r, n, z.
constexpr std::array<std::size_t, 3> kGateOrder = {0, 2, 1};

/// Appends a layer in the order in which dense() reads it.
void append_dense(std::vector<float>& out, std::span<const float> weight,
                  std::span<const float> bias) {
  const std::size_t inputs = weight.size() / bias.size();
  std::size_t first = 0;
  for (const std::size_t block : kBlockSizes) {
    for (; first + block <= bias.size(); first += block) {
      for (std::size_t row = first; row < first + block; ++row) out.push_back(bias[row]);
      for (std::size_t input = 0; input < inputs; ++input) {
        for (std::size_t row = first; row < first + block; ++row) {
          out.push_back(weight[row * inputs + input]);
        }
      }
    }
  }
}

std::span<const float> gate_of(std::span<const float> stacked, std::size_t gate) {
  return stacked.subspan(gate * stacked.size() / 3, stacked.size() / 3);
}

/// Walks the layers. Each reads the vector `x_` and writes to the other of two scratch arrays.
class CTranslator final : Exporter {
 public:
  CTranslator(const PolicyData& data, ScratchMemory scratch) : data_(data) {
    const bool is_recurrent = data.memory_size() > 0;
    if (!is_recurrent) statement("(void)before;\n  (void)after;");
    add_input();
    data.export_layers(*this);
    add_action();
    if (is_recurrent) statement("if (after != 0) after[0] = 1.0f; /* The episode has begun. */");
    declare_scratch(scratch == ScratchMemory::kStatic ? "static float" : "float");
  }

  CNetwork take() { return std::move(network_); }

 private:
  void add_input() {
    const int size = data_.observation_size();
    const bool normalizes = !data_.observation_mean.empty();
    if (!normalizes && !data_.previous_action) return;
    next_array(size + data_.previous_action_size());
    if (normalizes) {
      std::vector<float> pairs;
      for (std::size_t i = 0; i < data_.observation_mean.size(); ++i) {
        pairs.insert(pairs.end(), {data_.observation_mean[i], data_.observation_scale[i]});
      }
      add_constants("The mean and scale of each observation", pairs);
      statement(fmt::format("next = normalize(next, observation, {});", x_));
    } else {
      statement(fmt::format("copy(observation, {}, {});", size, x_));
    }
    if (data_.previous_action) {
      statement(fmt::format("copy(before + 1, {}, {} + {});", data_.unit_size(), x_, size));
    }
  }

  void dense(const Layer& layer, const Block& weight, const Block& bias) override {
    std::vector<float> packed;
    append_dense(packed, data_.values(layer, weight.name), data_.values(layer, bias.name));
    add_constants(fmt::format("Dense, {} to {}", weight.rows, weight.cols), packed);
    const std::string_view input = next_array(weight.cols);
    statement(
        fmt::format("next = dense(next, {}, {}, {}, {});", input, weight.rows, x_, weight.cols));
  }

  // The exported activate() is the policy's one activation.
  void activate(Activation /*f*/, int size) override {
    statement(fmt::format("activate({}, {});", x_, size));
  }

  void gru(const Layer& layer) override {
    const int width = layer.outputs;
    const int offset = std::exchange(memory_offset_, memory_offset_ + width);
    std::vector<float> packed = data_.values(layer, "initial_state");
    for (const std::size_t gate : kGateOrder) {
      const auto part = [&](const char* name) { return gate_of(data_.values(layer, name), gate); };
      append_dense(packed, part("weight_ih"), part("bias_ih"));
      append_dense(packed, part("weight_hh"), part("bias_hh"));
    }
    add_constants(fmt::format("GRU, {} to {}", layer.inputs, width), packed);
    reserve("spare", 2 * width);
    const std::string_view input = next_array(width);
    statement(
        fmt::format("next = gru(next, {}, {}, before[0] > 0.0f ? before + {} : 0, {}, {}, spare);",
                    input, layer.inputs, offset, x_, width));
    statement(fmt::format("if (after != 0) copy({}, {}, after + {});", x_, width, offset));
  }

  void add_action() {
    const ActionBounds bounds(data_);
    std::vector<float> packed;
    for (const ActionBounds::Range& range : bounds.ranges()) {
      if (data_.is_discrete()) {
        packed.insert(packed.end(), {range.low, static_cast<float>(range.choices())});
      } else {
        packed.insert(packed.end(), {range.centre, range.radius, range.low, range.high});
      }
    }
    add_constants(data_.is_discrete() ? "The first choice of each action, and their number"
                                      : "The middle, half range and bounds of each action",
                  packed);
    statement(fmt::format("finish(next, {}, action);", x_));
    if (data_.previous_action) {
      statement(fmt::format("if (after != 0) copy({}, {}, after + 1);", x_, data_.unit_size()));
    }
  }

  /// Makes `x_` a free array of at least that size, and returns what it was.
  std::string_view next_array(int size) {
    const std::string_view previous = std::exchange(x_, x_ == "a" ? "b" : "a");
    reserve(x_, size);
    return previous;
  }

  void reserve(std::string_view array, int size) {
    scratch_[array] = std::max(scratch_[array], size);
  }

  void declare_scratch(std::string_view type) {
    for (const auto& [array, size] : scratch_) {
      append_line(network_.scratch_text, fmt::format("{} {}[{}];", type, array, size));
      network_.scratch_floats += size;
    }
  }

  void add_constants(std::string_view title, std::span<const float> values) {
    network_.constants.insert(network_.constants.end(), values.begin(), values.end());
    append_line(network_.constants_text, fmt::format("/* {} */\n{}", title, float_lines(values)));
  }

  void statement(std::string_view text) { append_line(network_.layers_text, text); }

  static void append_line(std::string& text, std::string_view line) {
    text.append(text.empty() ? "  " : "\n  ").append(line);
  }

  const PolicyData& data_;
  int memory_offset_ = 1 + data_.previous_action_size();
  CNetwork network_;
  std::string_view x_ = "observation";
  std::map<std::string_view, int> scratch_;
};

}  // namespace

CNetwork translate_network(const PolicyData& data, ScratchMemory scratch) {
  return CTranslator(data, scratch).take();
}

}  // namespace alula
