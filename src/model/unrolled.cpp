#include "model/unrolled.h"

#include "core/matrix_state.h"

namespace alula {

Unrolled::Unrolled(const Network& network, int sequences, int steps, Resources& resources)
    : device_(resources.device),
      network_(network),
      sequences_(sequences),
      steps_(steps),
      layers_(resources.objects.array<Stored>(network.model().layers().size())) {
  if (layers_.empty()) return;
  const std::span<const Layer> layers = network.model().layers();
  const int rows = rows_of(sequences, steps);
  Arena& memory = resources.memory.charge(Arena::kEnvironments);
  memory_ = memory.matrix(sequences, network.model().memory_size());
  constexpr int kGrain = 16;  // whole vectors, which are faster than fewer columns
  d_input_ = memory.matrix(sequences, ceil_div(layers.front().inputs, kGrain) * kGrain);
  inputs_ = memory.charge(Arena::kRollout).matrix(1.0 * sequences * steps, layers.front().inputs);
  starts_ = memory.array<std::uint8_t>(rows);
  int remembered = 0;
  for (std::size_t i = 0; i < layers.size(); ++i) {
    const Layer& layer = layers[i];
    const bool is_plain = i == 0 || layers[i - 1].f == Activation::kNone;
    new (&layers_[i]) Stored{
        layer.kind->reserve(layer, rows, sequences, memory),
        memory.matrix(rows, layer.outputs),
        memory.matrix(is_plain ? layer.blocks[0].cols : 0, i == 0 ? d_input_.cols : layer.inputs),
        {}};
    if (!layer.has_memory || !memory.fits()) continue;
    layers_[i].memory = memory_.col_range(remembered, layer.outputs);
    remembered += layer.outputs;
  }
}

Pass Unrolled::pass_at(std::size_t layer, int step) const {
  const Stored& stored = layers_[layer];
  Pass pass = stored.pass.part(step * sequences_, sequences_);
  pass.given = {at(inputs_of(layer), step), 1, starts(step),
                step == 0 ? stored.memory : at(stored.pass.output, step - 1)};
  return pass;
}

void Unrolled::forward(int step) const {
  for (std::size_t i = 0; i < layers_.size(); ++i) {
    const Layer& layer = network_.model().layers()[i];
    layer.kind->forward(device_, layer, network_.parameters().data(), pass_at(i, step));
  }
}

Matrix Unrolled::step_back(int step, std::span<float> gradients) const {
  const Matrix d_input = step > 0 ? d_input_ : Matrix();
  for (std::size_t i = layers_.size(); i-- > 0;) {
    Backward back{at(layers_[i].dz, step), gradients.data(), {}, d_input};
    if (i > 0) {
      back.below = layers_[i - 1].pass.part(step * sequences_, sequences_).slope;
      back.dx = at(layers_[i - 1].dz, step);
    }
    const Layer& layer = network_.model().layers()[i];
    const Matrix transposed = layers_[i].transposed_weight;
    if (step == steps_ - 1 && !transposed.empty()) {
      device_.transpose(network_.block(layer.blocks[0]), transposed.col_range(0, layer.inputs));
    }
    back.transposed_weight = transposed;
    layer.kind->step_back(device_, layer, network_.parameters().data(), pass_at(i, step), back,
                          step == steps_ - 1);
  }
  return step > 0 ? d_input.col_range(0, inputs_.cols) : d_input;
}

void Unrolled::finish(std::span<float> gradients) const {
  device_.side_by_side(static_cast<int>(layers_.size()), [&](int i) {
    const Layer& layer = network_.model().layers()[i];
    Pass pass = layers_[i].pass;
    pass.given = {inputs_of(i), steps_, starts_};
    layer.kind->finish_back(device_, layer, network_.parameters().data(), pass, layers_[i].dz,
                            gradients.data());
    if (layer.has_memory) device_.copy(at(pass.output, steps_ - 1), layers_[i].memory);
  });
}

void Unrolled::prefetch(int step, bool with_gradients) const {
  device_.prefetch(at(inputs_, step));
  for (const Stored& layer : layers_) {
    device_.prefetch(at(layer.pass.output, step));
    for (const Matrix& saved : layer.pass.saved) {
      if (!saved.empty()) device_.prefetch(at(saved, step));
    }
    if (with_gradients) device_.prefetch(at(layer.dz, step));
  }
}

void Unrolled::list_state(StateList& state, int steps) {
  add_matrix(state, "memory", memory_);
  add_first_rows(state, "inputs", inputs_, steps * sequences_);
  add_first_rows(state, "starts", MatrixView(starts_.data(), steps_, sequences_), steps);
}

}  // namespace alula
