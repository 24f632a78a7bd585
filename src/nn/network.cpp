#include "nn/network.h"

#include <algorithm>
#include <numeric>
#include <string>

#include "kernels/optimize.h"

namespace alula {
namespace {

/// both = [left right]
void join(ConstMatrix left, ConstMatrix right, Matrix both) {
  constexpr int kFewColumns = 4;  // these go faster by column, without a branch in each row
  for (const ConstMatrix& part : {left, right}) {
    if (part.cols > kFewColumns) {
      copy(part, both.col_range(0, part.cols));
    } else {
      for (int c = 0; c < part.cols; ++c) {
        for (int r = 0; r < part.rows; ++r) both(r, c) = part(r, c);
      }
    }
    both = both.col_range(part.cols, both.cols - part.cols);
  }
}

}  // namespace

double NetworkShape::parameter_count() const {
  double count = log_std_size;
  double width = inputs;
  for (const int next : encoder) count += (std::exchange(width, next) + 1) * next;
  for (const int next : gru) count += (std::exchange(width, next) + next + 2) * 3 * next + next;
  width += side_inputs;
  for (const int next : hidden) count += (std::exchange(width, next) + 1) * next;
  return count + (width + 1) * outputs;
}

Network::Network(NetworkShape shape) : shape_(std::move(shape)) {
  const Dense::Options inner{
      .f = shape_.activation, .layer_norm = shape_.layer_norm, .multiplier = shape_.multiplier};
  const auto name = [](const char* stack, const auto& layers) {
    return stack + std::to_string(layers.size());
  };
  int width = shape_.inputs;
  for (const int next : shape_.encoder) {
    encoder_.emplace_back(layout_, name("encoder.", encoder_), std::exchange(width, next), next,
                          inner);
  }
  for (const int next : shape_.gru) {
    grus_.emplace_back(layout_, name("gru.", grus_), std::exchange(width, next), next,
                       shape_.multiplier);
  }
  features_ = width;
  width += shape_.side_inputs;
  for (const int next : shape_.hidden) {
    head_.emplace_back(layout_, name("hidden.", head_), std::exchange(width, next), next, inner);
  }
  head_.emplace_back(layout_, "output", width, shape_.outputs, Dense::Options{.is_output = true});
  if (shape_.log_std_size > 0) layout_.add_vector("log_std", shape_.log_std_size);
  parameters_ = Buffer<float>(layout_.size());
}

Network::Network(NetworkShape shape, Random random) : Network(std::move(shape)) {
  for (const Dense& layer : encoder_) layer.initialize(parameters_.data(), random);
  for (const Gru& layer : grus_) layer.initialize(parameters_.data(), random);
  for (const Dense& layer : head_) layer.initialize(parameters_.data(), random);
}

int Network::memory_size() const {
  return std::accumulate(shape_.gru.begin(), shape_.gru.end(), 0);
}

ConstMatrix Network::forward(const Sequences& sequences, Workspace& workspace,
                             ConstMatrix side) const {
  assert(sequences.input.cols == shape_.inputs && side.cols == shape_.side_inputs);
  const float* parameters = parameters_.data();
  ConstMatrix x = sequences.input;
  for (std::size_t i = 0; i < encoder_.size(); ++i) {
    x = encoder_[i].forward(parameters, x, workspace.encoder_[i]);
  }
  int offset = 0;
  for (std::size_t i = 0; i < grus_.size(); ++i) {
    const int width = grus_[i].width();
    const ConstMatrix memory =
        sequences.memory.empty() ? ConstMatrix() : sequences.memory.col_range(offset, width);
    x = grus_[i].forward(parameters, x, x.rows / sequences.steps, sequences.starts, memory,
                         workspace.grus_[i]);
    offset += width;
  }
  if (shape_.side_inputs > 0) {
    const Matrix joined = workspace.joined_.top(x.rows);
    join(x, side, joined);
    x = joined;
  }
  for (std::size_t i = 0; i < head_.size(); ++i) {
    x = head_[i].forward(parameters, x, workspace.head_[i]);
  }
  return x;
}

void Network::backward(Matrix d_output, Workspace& workspace, std::span<float> gradients) const {
  const float* parameters = parameters_.data();
  const int rows = d_output.rows;
  const bool has_trunk = !encoder_.empty() || !grus_.empty();
  const Slope encoder_slope =
      encoder_.empty() ? Slope() : encoder_.back().slope(workspace.encoder_.back());

  const Matrix dz = backward_stack(head_, workspace.head_, d_output, gradients.data(), workspace);
  Matrix dy = workspace.next_gradient(rows, has_trunk ? features_ : 0);
  head_[0].backward(parameters, workspace.head_[0], dz, gradients.data(),
                    grus_.empty() ? encoder_slope : Slope(), dy);

  for (std::size_t i = grus_.size(); i-- > 0;) {
    Gru::Pass& pass = workspace.grus_[i];
    const Matrix dx =
        workspace.next_gradient(rows, i > 0 || !encoder_.empty() ? pass.input.cols : 0);
    grus_[i].backward(parameters, pass, dy, gradients.data(), i == 0 ? encoder_slope : Slope(), dx);
    dy = dx;
  }

  if (encoder_.empty()) return;
  dy = backward_stack(encoder_, workspace.encoder_, dy, gradients.data(), workspace);
  encoder_[0].backward(parameters, workspace.encoder_[0], dy, gradients.data(), {}, {});
}

/// Goes back through all layers but the first, and returns the gradient that the first one takes.
Matrix Network::backward_stack(const std::vector<Dense>& layers,
                               const std::vector<Dense::Pass>& passes, Matrix dz, float* gradients,
                               Workspace& workspace) const {
  for (std::size_t i = layers.size() - 1; i > 0; --i) {
    const Matrix dx = workspace.next_gradient(dz.rows, layers[i - 1].outputs());
    layers[i].backward(parameters_.data(), passes[i], dz, gradients,
                       layers[i - 1].slope(passes[i - 1]), dx);
    dz = dx;
  }
  return dz;
}

ConstMatrix Network::side_gradient(std::span<const int> rows, Workspace& workspace) const {
  assert(shape_.outputs == 1);
  const auto count = static_cast<int>(rows.size());
  for (std::size_t i = 0; i < head_.size(); ++i) head_[i].keep_rows(rows, workspace.head_[i]);
  const Matrix ones = workspace.next_gradient(count, 1);
  fill(ones, 1);
  const Matrix dz = backward_stack(head_, workspace.head_, ones, nullptr, workspace);
  const Matrix d_side = workspace.next_gradient(count, shape_.side_inputs);
  head_[0].backward(parameters_.data(), workspace.head_[0], dz, nullptr, {}, d_side, features_);
  return d_side;
}

void Network::track(const Network& source, double tau) {
  kernels::polyak(static_cast<float>(tau), source.parameters_, parameters_);
}

Workspace::Workspace(const Network& network, int max_sequences, int max_steps, Use use) {
  const NetworkShape& shape = network.shape_;
  const int rows = max_sequences * max_steps;
  for (const Dense& layer : network.encoder_) encoder_.emplace_back(layer, rows);
  for (const Gru& layer : network.grus_) grus_.emplace_back(layer, rows, max_sequences);
  if (shape.side_inputs > 0) joined_ = MatrixBuffer(rows, network.features_ + shape.side_inputs);
  for (const Dense& layer : network.head_) head_.emplace_back(layer, rows);

  if (use == Use::kForward) return;
  int widest = std::max(shape.side_inputs, 1);
  for (const auto* widths : {&shape.encoder, &shape.gru, &shape.hidden}) {
    for (const int width : *widths) widest = std::max(widest, width);
  }
  for (Buffer<float>& buffer : gradients_) {
    buffer = Buffer<float>(static_cast<std::size_t>(rows) * widest);
  }
}

void Workspace::copy_memory(Matrix memory) const {
  int offset = 0;
  for (const Gru::Pass& pass : grus_) {
    const ConstMatrix last =
        pass.output.view().row_range(pass.input.rows - memory.rows, memory.rows);
    copy(last, memory.col_range(offset, last.cols));
    offset += last.cols;
  }
}

}  // namespace alula
