#include "model/layer.h"

namespace alula {
namespace {

/// y = f(x · W + b), optionally with layer norm before f.
class Dense final : public LayerKind {
  enum Blocks { kWeight, kBias, kNormGain, kNormBias };
  enum Saved { kStandardized, kInverseStd };

  void declare(Layer& layer) const override {
    layer.blocks[kWeight] = Block::weight("weight", layer.inputs, layer.outputs, layer.inputs);
    layer.blocks[kBias] = Block::vector("bias", layer.outputs, layer.inputs);
    if (!layer.layer_norm) return;
    layer.blocks[kNormGain] = Block::vector("norm.weight", layer.outputs, 0, 1);
    layer.blocks[kNormBias] = Block::vector("norm.bias", layer.outputs);
  }

  Pass reserve(const Layer& layer, int rows, int /*sequences*/, Arena& memory) const override {
    Pass pass{.output = memory.matrix(rows, layer.outputs)};
    if (layer.layer_norm) pass.saved = {memory.matrix(rows, layer.outputs), memory.matrix(rows, 1)};
    if (layer.f == Activation::kNone) return pass;
    pass.slope = {layer.f,
                  slope_needs_input(layer.f) ? memory.matrix(rows, layer.outputs) : pass.output};
    return pass;
  }

  void forward(Device& device, const Layer& layer, const float* parameters,
               const Pass& pass) const override {
    const auto block = [&](Blocks which) { return layer.blocks[which].in(parameters); };
    const ConstMatrix x = pass.given.input;
    const Matrix y = pass.output.top(x.rows);
    const Matrix z = slope_needs_input(layer.f) ? pass.slope.saved.top(x.rows) : y;
    const Matrix linear = layer.layer_norm ? pass.saved[kStandardized].top(x.rows) : z;
    const bool is_fused = linear.data == y.data;
    device.dense_forward(x, block(kWeight), block(kBias).data,
                         is_fused ? layer.f : Activation::kNone, linear, layer.multiplier);
    if (layer.layer_norm) {
      device.layer_norm_forward(linear, block(kNormGain).data, block(kNormBias).data,
                                pass.saved[kInverseStd].data, z);
    }
    if (!is_fused) device.activate(layer.f, z, y);
  }

  // dW = xᵀ dz,  db = Σ dz,  dx = dz Wᵀ
  void backward(Device& device, const Layer& layer, const float* parameters, const Pass& pass,
                const Backward& back) const override {
    const Matrix dz = back.dz;
    const auto gradient_of = [&](Blocks which) {
      return back.gradients == nullptr ? Matrix() : layer.blocks[which].in(back.gradients);
    };
    if (layer.layer_norm) {
      device.layer_norm_backward(pass.saved[kStandardized].top(dz.rows),
                                 layer.blocks[kNormGain].in(parameters).data,
                                 pass.saved[kInverseStd].data, dz, gradient_of(kNormGain).data,
                                 gradient_of(kNormBias).data);
    }
    const auto to_inputs = [&] {
      back.to_inputs(device, dz, layer.blocks[kWeight].in(parameters), layer.multiplier);
    };
    const auto to_weights = [&] {
      if (back.gradients == nullptr) return;
      device.dense_weight_gradient(pass.given.input.top(dz.rows), dz, gradient_of(kWeight),
                                   gradient_of(kBias).data, layer.multiplier);
    };
    device.side_by_side_if(
        back.gradients != nullptr && dz.size() * back.dx.cols >= kMultiplyAddsPerPart, to_inputs,
        to_weights);
  }

  void export_to(Exporter& exporter, const Layer& layer) const override {
    assert(!layer.layer_norm);  // only critics have it
    exporter.dense(layer, layer.blocks[kWeight], layer.blocks[kBias]);
    if (layer.f != Activation::kNone) exporter.activate(layer.f, layer.outputs);
  }
};

constexpr Dense kDense;

}  // namespace

const LayerKind& dense_layer() { return kDense; }

}  // namespace alula
