#include "nn/gru.h"

#include "kernels/dense.h"
#include "kernels/gru_gates.h"
#include "kernels/product.h"

namespace alula {

Gru::Pass::Pass(const Gru& layer, int max_rows, int max_sequences)
    : from_input(max_rows, 3 * layer.width()),
      from_hidden(max_rows, 3 * layer.width()),
      previous(max_rows, layer.width()),
      output(max_rows, layer.width()),
      carry(max_sequences, layer.width()),
      transposed_weight(3 * layer.width(), layer.width()) {}

Gru::Gru(Layout& layout, const std::string& name, int inputs, int width, Multiplier multiplier)
    : input_weight_(layout.add_weight(name + ".weight_ih", inputs, 3 * width)),
      hidden_weight_(layout.add_weight(name + ".weight_hh", width, 3 * width)),
      input_bias_(layout.add_vector(name + ".bias_ih", 3 * width)),
      hidden_bias_(layout.add_vector(name + ".bias_hh", 3 * width)),
      initial_state_(layout.add_vector(name + ".initial_state", width)),
      multiplier_(multiplier) {}

void Gru::initialize(float* parameters, Random& random) const {
  for (const Block& block : {input_weight_, hidden_weight_, input_bias_, hidden_bias_}) {
    initialize_uniform(block.in(parameters), width(), random);
  }
}

ConstMatrix Gru::forward(const float* parameters, ConstMatrix x, int sequences,
                         std::span<const std::uint8_t> starts, ConstMatrix memory,
                         Pass& pass) const {
  pass.input = x;
  pass.sequences = sequences;
  pass.starts = starts;
  pass.starts_everywhere = memory.empty();
  kernels::dense_forward(x, input_weight_.in(parameters), input_bias_.in(parameters).data,
                         Activation::kNone, pass.from_input.top(x.rows), multiplier_);

  const float* initial_state = initial_state_.in(parameters).data;
  ConstMatrix state = memory;
  for (int first = 0; first < x.rows; first += sequences) {
    const auto step = [&](MatrixBuffer& all) { return all.view().row_range(first, sequences); };
    const Matrix previous = step(pass.previous);
    if (!state.empty()) copy(state, previous);
    for (int s = 0; s < sequences; ++s) {
      if (pass.is_start(first + s)) copy_row(initial_state, width(), previous.row(s));
    }
    kernels::dense_forward(previous, hidden_weight_.in(parameters),
                           hidden_bias_.in(parameters).data, Activation::kNone,
                           step(pass.from_hidden), multiplier_);
    kernels::gru_gates_forward(step(pass.from_input), step(pass.from_hidden), previous,
                               step(pass.output));
    state = step(pass.output);
  }
  return pass.output.top(x.rows);
}

// Going back in time, carry = dh z + d(from_hidden) W_hᵀ is the gradient of the incoming state. At
// a start it goes to the initial state and no further.
void Gru::backward(const float* parameters, Pass& pass, ConstMatrix dy, float* gradients,
                   Slope below, Matrix dx) const {
  const int sequences = pass.sequences;
  const Matrix carry = pass.carry.top(sequences);
  const Matrix d_initial = initial_state_.in(gradients);
  fill(carry, 0);
  fill(d_initial, 0);
  kernels::transpose(hidden_weight_.in(parameters), pass.transposed_weight.view());

  for (int first = dy.rows - sequences; first >= 0; first -= sequences) {
    const auto step = [&](MatrixBuffer& all) { return all.view().row_range(first, sequences); };
    kernels::gru_gates_backward(step(pass.from_input), step(pass.from_hidden), step(pass.previous),
                                dy.row_range(first, sequences), carry);
    kernels::add_product(step(pass.from_hidden), pass.transposed_weight.view(), carry, multiplier_);
    for (int s = 0; s < sequences; ++s) {
      if (!pass.is_start(first + s)) continue;
      for (int c = 0; c < width(); ++c) d_initial(0, c) += std::exchange(carry(s, c), 0.0F);
    }
  }

  const ConstMatrix d_from_input = pass.from_input.top(dy.rows);
  kernels::dense_weight_gradient(pass.previous.top(dy.rows), pass.from_hidden.top(dy.rows),
                                 hidden_weight_.in(gradients), hidden_bias_.in(gradients).data,
                                 multiplier_);
  kernels::dense_weight_gradient(pass.input.top(dy.rows), d_from_input, input_weight_.in(gradients),
                                 input_bias_.in(gradients).data, multiplier_);
  if (dx.empty()) return;
  kernels::dense_input_gradient(d_from_input, input_weight_.in(parameters), below.f, below.saved,
                                dx, multiplier_);
}

}  // namespace alula
