#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "ops/device.h"

namespace alula {

/// Where one array lies in a flat buffer. Parameters, gradients and Adam's moments share it.
struct Block {
  /// Weight decay tells these apart. A kind of layer declares its matrices as kHiddenWeight.
  enum Role { kInputWeight, kHiddenWeight, kOutputWeight, kVector };

  const char* name = nullptr;  // null if there is no such array
  Role role = kVector;
  int rows = 0;  // a weight's inputs; files hold its transpose, as PyTorch does
  int cols = 0;
  int fan_in = 0;  // it starts within ± 1 / √fan_in, or for 0 at `start`
  float start = 0;
  std::size_t offset = 0;

  static Block weight(const char* name, int inputs, int outputs, int fan_in) {
    return {name, kHiddenWeight, inputs, outputs, fan_in};
  }
  static Block vector(const char* name, int size, int fan_in = 0, float start = 0) {
    return {name, kVector, 1, size, fan_in, start};
  }

  template <class T>
  MatrixView<T> in(T* buffer) const {
    return {buffer + offset, rows, cols};
  }

  bool operator==(const Block&) const = default;
};

class LayerKind;

/// One entry of a model.
struct Layer {
  const LayerKind* kind = nullptr;
  const char* stack = "";  // its name is "stack.index", or without an index "stack"
  int index = -1;
  int inputs = 0;  // with the side inputs, which join here
  int outputs = 0;
  Activation f = Activation::kNone;
  int side_inputs = 0;
  bool layer_norm = false;
  Multiplier multiplier = Multiplier::kFp32;

  // Set by its kind.
  std::array<Block, 6> blocks{};
  bool has_memory = false;  // its outputs, kept from step to step

  bool operator==(const Layer&) const = default;
};

/// Rows of input, time-major. A feed-forward batch is many sequences of one step.
struct Sequences {
  ConstMatrix input;
  int steps = 1;
  std::span<const std::uint8_t> starts{};  // per row: reset the memory before it
  ConstMatrix memory{};                    // per sequence; if empty, each begins with a reset
};

/// What one layer's forward pass was given, and what it leaves for backward.
struct Pass {
  Sequences given{};
  Matrix output{};
  /// Of its last activation. The layer above folds that into its own last product, so each layer
  /// receives the gradient from before its activation.
  Slope slope{};
  std::array<Matrix, 3> saved{};    // each has a row for each row of input
  std::array<Matrix, 2> scratch{};  // of any shape

  /// The room for those rows of input.
  Pass part(int first, int count) const {
    const auto rows = [=](const Matrix& all) {
      return all.empty() ? all : all.row_range(first, count);
    };
    return {{},
            rows(output),
            {slope.f, rows(slope.saved)},
            {rows(saved[0]), rows(saved[1]), rows(saved[2])},
            scratch};
  }
};

/// What a layer's backward pass takes and gives.
struct Backward {
  Matrix dz;         // may be overwritten, and may cover only the first steps
  float* gradients;  // of the parameters; null if they are not wanted
  Slope below;
  Matrix dx;  // for as many inputs as it has columns, from `first_input` on
  int first_input = 0;
  ConstMatrix transposed_weight{};  // the first block's, where many small passes share it

  /// dx = (dy · weightᵀ) ⊙ f′
  void to_inputs(Device& device, ConstMatrix dy, ConstMatrix weight, Multiplier by) const {
    if (dx.empty()) return;
    if (transposed_weight.empty()) {
      return device.dense_input_gradient(dy, weight.row_range(first_input, dx.cols), below, dx, by);
    }
    assert(below.f == Activation::kNone);
    device.dense_forward(dy, transposed_weight, nullptr, Activation::kNone, dx, by);
  }
};

/// The operations that policies are exported in. Each maps the running vector to the next one.
class Exporter {
 public:
  virtual void dense(const Layer& layer, const Block& weight, const Block& bias) = 0;
  virtual void activate(Activation f, int size) = 0;
  virtual void gru(const Layer& layer) = 0;

 protected:
  ~Exporter() = default;
};

/// All that Alula knows of one kind of layer. architecture.cpp says where each kind is used.
class LayerKind {
 public:
  /// Sets the blocks. The first is a weight whose shape tells the layer's size in a file.
  virtual void declare(Layer& layer) const = 0;
  virtual Pass reserve(const Layer& layer, int max_rows, int max_sequences,
                       Arena& memory) const = 0;
  /// From `pass.given` to the top of `pass.output`.
  virtual void forward(Device& device, const Layer& layer, const float* parameters,
                       const Pass& pass) const = 0;
  virtual void backward(Device& device, const Layer& layer, const float* parameters,
                        const Pass& pass, const Backward& back) const = 0;

  // Backward in two parts, for a pass in which each step's input depends on the outputs before it.
  // A kind with memory needs its own.

  /// To the inputs of one step, from the last to the first.
  virtual void step_back(Device& device, const Layer& layer, const float* parameters,
                         const Pass& step, const Backward& back, bool /*is_last*/) const {
    Backward only_inputs = back;
    only_inputs.gradients = nullptr;
    backward(device, layer, parameters, step, only_inputs);
  }
  /// Then to the weights, for all steps at once.
  virtual void finish_back(Device& device, const Layer& layer, const float* parameters,
                           const Pass& pass, Matrix dz, float* gradients) const {
    backward(device, layer, parameters, pass, {dz, gradients, {}, {}});
  }

  virtual void export_to(Exporter& exporter, const Layer& layer) const = 0;

 protected:
  ~LayerKind() = default;
};

}  // namespace alula
