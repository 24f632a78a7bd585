#include "model/network.h"

#include <algorithm>
#include <cmath>

namespace alula {
namespace {

/// Moves these rows, given in rising order, to the top.
void keep_rows(Device& device, RowList list, Matrix matrix) {
  if (matrix.empty() || list.rows == nullptr) return;
  device.for_ranges(matrix.cols,
                    [matrix, rows = list.rows, count = list.count](int begin, int end) {
                      for (int k = 0, kept = *count; k < kept; ++k) {
                        if (rows[k] != k)
                          copy_row(&matrix(rows[k], begin), end - begin, &matrix(k, begin));
                      }
                    });
}

}  // namespace

Workspace::Workspace(const Model& model, int max_sequences, int max_steps, Use use,
                     Resources& resources)
    : passes_(resources.objects.array<Pass>(model.layers().size())) {
  const int rows = rows_of(max_sequences, max_steps);
  int widest = model.side_inputs();
  for (std::size_t i = 0; i < passes_.size(); ++i) {
    const Layer& layer = model.layers()[i];
    if (layer.side_inputs > 0) joined_ = resources.memory.matrix(rows, layer.inputs);
    new (&passes_[i]) Pass(layer.kind->reserve(layer, rows, max_sequences, resources.memory));
    widest = std::max(widest, layer.outputs);
  }
  if (use == Use::kForward) return;
  for (float*& buffer : gradients_) buffer = resources.memory.matrix(rows, widest).data;
}

Network::Network(const Model& model, Resources& resources)
    : device_(resources.device),
      model_(model),
      parameters_(resources.memory.charge(Arena::kNetworks).array<float>(model.size())) {}

void Network::initialize(Random random) {
  model_.for_each_block([&](const Layer* /*layer*/, const Block& which) {
    const Matrix values = block(which);
    if (which.fan_in == 0) return device_.fill(values, which.start);
    const float bound = 1 / std::sqrt(static_cast<float>(which.fan_in));
    device_.once([=] {
      Random stream = random;
      for (float& value : values.flat()) value = stream.uniform(-bound, bound);
    });
    for (std::size_t drawn = 0; drawn < values.size(); ++drawn) random.bits();
  });
}

ConstMatrix Network::forward(const Sequences& sequences, Workspace& workspace,
                             ConstMatrix side) const {
  assert(side.cols == model_.side_inputs());
  ConstMatrix x = sequences.input;
  Pass* pass = workspace.passes_.data();
  int remembered = 0;
  for (const Layer& layer : model_.layers()) {
    if (layer.side_inputs > 0) {
      const Matrix joined = workspace.joined_.top(x.rows);
      device_.copy(x, joined.col_range(0, x.cols));
      device_.copy(side, joined.col_range(x.cols, side.cols));
      x = joined;
    }
    assert(x.cols == layer.inputs);
    pass->given.input = x;
    if (layer.has_memory) {
      pass->given = {x, sequences.steps, sequences.starts};
      if (!sequences.memory.empty()) {
        pass->given.memory = sequences.memory.col_range(remembered, layer.outputs);
      }
      remembered += layer.outputs;
    }
    layer.kind->forward(device_, layer, parameters_.data(), *pass);
    x = pass++->output.top(x.rows);
  }
  return x;
}

void Network::copy_memory(const Workspace& workspace, Matrix memory) const {
  for (std::size_t i = 0; memory.cols > 0; ++i) {
    if (!model_.layers()[i].has_memory) continue;
    const Pass& pass = workspace.passes_[i];
    const Matrix last = pass.output.row_range(pass.given.input.rows - memory.rows, memory.rows);
    device_.copy(last, memory.col_range(0, last.cols));
    memory = memory.col_range(last.cols, memory.cols - last.cols);
  }
}

void Network::backward(Matrix d_output, Workspace& workspace, std::span<float> gradients) const {
  const std::span<const Pass> passes = workspace.passes_;
  Matrix dz = d_output;
  for (std::size_t i = passes.size(); i-- > 0;) {
    const Layer& layer = model_.layers()[i];
    const Matrix dx = workspace.next_gradient(dz.rows, i > 0 ? passes[i - 1].output.cols : 0);
    layer.kind->backward(device_, layer, parameters_.data(), passes[i],
                         {dz, gradients.data(), i > 0 ? passes[i - 1].slope : Slope(), dx});
    dz = dx;
  }
}

ConstMatrix Network::side_gradient(RowList rows, Matrix d_output, Workspace& workspace) const {
  const std::span<const Pass> passes = workspace.passes_;
  Matrix dz = rows.rows == nullptr
                  ? d_output
                  : d_output.top(device_.count_or_bound(rows.count, d_output.rows));
  for (std::size_t i = passes.size() - 1;; --i) {
    const Layer& layer = model_.layers()[i];
    const bool is_joint = layer.side_inputs > 0;
    const Slope below = is_joint ? Slope() : passes[i - 1].slope;
    keep_rows(device_, rows, below.saved);
    for (const Matrix& saved : passes[i].saved) keep_rows(device_, rows, saved);
    const Matrix dx = workspace.next_gradient(dz.rows, is_joint ? layer.side_inputs : layer.inputs);
    layer.kind->backward(device_, layer, parameters_.data(), passes[i],
                         {dz, nullptr, below, dx, layer.inputs - dx.cols});
    if (is_joint) return dx;
    dz = dx;
  }
}

void Network::assign(const Network& source) {
  model_.for_each_block([&](const Layer* /*layer*/, const Block& which) {
    device_.copy(source.block(which), block(which));
  });
}

void Network::track(const Network& source, double tau) {
  device_.polyak(static_cast<float>(tau), source.parameters_, parameters_);
}

}  // namespace alula
