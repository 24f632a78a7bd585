#include "model/layer.h"

namespace alula {
namespace {

/// Which sequences begin anew at one time step.
struct Starts {
  Starts(const Sequences& given, int first_row)
      : marks(given.starts.empty() ? nullptr : &given.starts[first_row]),
        is_everywhere(first_row == 0 && given.memory.empty()) {}

  constexpr bool operator[](int sequence) const {
    return is_everywhere || (marks != nullptr && marks[sequence] != 0);
  }

  const std::uint8_t* marks;
  bool is_everywhere;
};

/// PyTorch's GRU, with a learned initial state and resets within a sequence.
class Gru final : public LayerKind {
  enum Blocks { kInputWeight, kHiddenWeight, kInputBias, kHiddenBias, kInitialState };

  void declare(Layer& layer) const override {
    const int width = layer.outputs;
    layer.blocks = {Block::weight("weight_ih", layer.inputs, 3 * width, width),
                    Block::weight("weight_hh", width, 3 * width, width),
                    Block::vector("bias_ih", 3 * width, width),
                    Block::vector("bias_hh", 3 * width, width),
                    Block::vector("initial_state", width)};
    layer.f = Activation::kNone;
    layer.has_memory = true;
  }

  // `previous` is each step's incoming state, after resets.
  Pass reserve(const Layer& layer, int rows, int sequences, Arena& memory) const override {
    const int width = layer.outputs;
    const Matrix from_input = memory.matrix(rows, 3 * width);
    const Matrix from_hidden = memory.matrix(rows, 3 * width);
    const Matrix previous = memory.matrix(rows, width);
    const Matrix carry = memory.matrix(sequences, width);
    const Matrix transposed_weight = memory.matrix(3 * width, width);
    return {.output = memory.matrix(rows, width),
            .saved = {from_input, from_hidden, previous},
            .scratch = {carry, transposed_weight}};
  }

  void forward(Device& device, const Layer& layer, const float* parameters,
               const Pass& pass) const override {
    const auto block = [&](Blocks which) { return layer.blocks[which].in(parameters); };
    const auto& [from_input, from_hidden, all_previous] = pass.saved;
    const ConstMatrix x = pass.given.input;
    const int sequences = x.rows / pass.given.steps;
    device.dense_forward(x, block(kInputWeight), block(kInputBias).data, Activation::kNone,
                         from_input.top(x.rows), layer.multiplier);

    const float* initial_state = block(kInitialState).data;
    ConstMatrix state = pass.given.memory;
    for (int first = 0; first < x.rows; first += sequences) {
      const auto step = [&](const Matrix& all) { return all.row_range(first, sequences); };
      const Matrix previous = step(all_previous);
      if (!state.empty()) device.copy(state, previous);
      device.for_each_part(sequences, previous.cols,
                           [=, starts = Starts(pass.given, first)](int s, int col, int count) {
                             if (starts[s]) copy_row(initial_state + col, count, &previous(s, col));
                           });
      device.dense_forward(previous, block(kHiddenWeight), block(kHiddenBias).data,
                           Activation::kNone, step(from_hidden), layer.multiplier);
      device.gru_gates_forward(step(from_input), step(from_hidden), previous, step(pass.output));
      state = step(pass.output);
    }
  }

  // It uses up the pass.
  void backward(Device& device, const Layer& layer, const float* parameters, const Pass& pass,
                const Backward& back) const override {
    begin_back(device, layer, parameters, pass, back.gradients);
    through_time(device, layer, pass, back);
    finish_back(device, layer, parameters, pass, back.dz, back.gradients);
    to_inputs(device, layer, parameters, pass, back);
  }

  void step_back(Device& device, const Layer& layer, const float* parameters, const Pass& step,
                 const Backward& back, bool is_last) const override {
    if (is_last) begin_back(device, layer, parameters, step, back.gradients);
    through_time(device, layer, step, back);
    to_inputs(device, layer, parameters, step, back);
  }

  void finish_back(Device& device, const Layer& layer, const float* /*parameters*/,
                   const Pass& pass, Matrix dz, float* gradients) const override {
    const auto gradient_of = [&](Blocks which) { return layer.blocks[which].in(gradients); };
    const auto& [from_input, from_hidden, previous] = pass.saved;
    device.dense_weight_gradient(previous.top(dz.rows), from_hidden.top(dz.rows),
                                 gradient_of(kHiddenWeight), gradient_of(kHiddenBias).data,
                                 layer.multiplier);
    device.dense_weight_gradient(pass.given.input.top(dz.rows), from_input.top(dz.rows),
                                 gradient_of(kInputWeight), gradient_of(kInputBias).data,
                                 layer.multiplier);
  }

  static void begin_back(Device& device, const Layer& layer, const float* parameters,
                         const Pass& pass, float* gradients) {
    const auto& [carry, transposed_weight] = pass.scratch;
    device.fill(carry.top(pass.given.input.rows / pass.given.steps), 0);
    device.fill(layer.blocks[kInitialState].in(gradients), 0);
    device.transpose(layer.blocks[kHiddenWeight].in(parameters), transposed_weight);
  }

  // Going back in time, carry = dh z + d(from_hidden) W_hᵀ is the gradient of the incoming state.
  // At a start it goes to the initial state and no further.
  static void through_time(Device& device, const Layer& layer, const Pass& pass,
                           const Backward& back) {
    const auto& [from_input, from_hidden, previous] = pass.saved;
    const auto& [all_carry, transposed_weight] = pass.scratch;
    const int sequences = pass.given.input.rows / pass.given.steps;
    const Matrix carry = all_carry.top(sequences);
    const Matrix d_initial = layer.blocks[kInitialState].in(back.gradients);
    for (int first = back.dz.rows - sequences; first >= 0; first -= sequences) {
      const auto step = [&](const Matrix& all) { return all.row_range(first, sequences); };
      device.gru_gates_backward(step(from_input), step(from_hidden), step(previous), step(back.dz),
                                carry);
      device.add_product(step(from_hidden), transposed_weight, carry, layer.multiplier);
      end_at_starts(device, Starts(pass.given, first), carry, d_initial.data);
    }
  }

  static void end_at_starts(Device& device, Starts starts, Matrix carry, float* d_initial) {
    if (device.is_wide()) {
      return device.sum_columns<float>(
          carry.rows, carry.cols,
          [=](int s, int c, float& sum) {
            sum += starts[s] ? std::exchange(carry(s, c), 0.0F) : 0;
          },
          [=](int c, float sum) { d_initial[c] += sum; });
    }
    device.for_ranges(carry.cols, [=](int begin, int end) {
      for (int s = 0; s < carry.rows; ++s) {
        if (!starts[s]) continue;
        for (int c = begin; c < end; ++c) d_initial[c] += std::exchange(carry(s, c), 0.0F);
      }
    });
  }

  static void to_inputs(Device& device, const Layer& layer, const float* parameters,
                        const Pass& pass, const Backward& back) {
    const auto& [from_input, from_hidden, previous] = pass.saved;
    back.to_inputs(device, from_input.top(back.dz.rows), layer.blocks[kInputWeight].in(parameters),
                   layer.multiplier);
  }

  void export_to(Exporter& exporter, const Layer& layer) const override { exporter.gru(layer); }
};

constexpr Gru kGru;

}  // namespace

const LayerKind& gru_layer() { return kGru; }

}  // namespace alula
