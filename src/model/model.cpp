#include "model/model.h"

#include "core/matrix_state.h"

namespace alula {

Model::Model(std::span<Layer> layers, Block free) : layers_(layers), free_(free) {
  for (Layer& layer : layers) {
    layer.kind->declare(layer);
    for (Block& block : layer.blocks) {
      if (block.role != Block::kVector && size_ == 0) block.role = Block::kInputWeight;
      if (block.role != Block::kVector && &layer == &layers.back())
        block.role = Block::kOutputWeight;
      place(block);
    }
    side_inputs_ += layer.side_inputs;
    memory_size_ += layer.has_memory ? layer.outputs : 0;
  }
  place(free_);
}

void Model::place(Block& block) {
  constexpr std::size_t kLine = kCacheLine / sizeof(float);
  block.offset = size_;
  size_ += (static_cast<std::size_t>(block.rows) * block.cols + kLine - 1) / kLine * kLine;
}

void Model::list_state(StateList& state, const char* prefix, float* buffer) const {
  for_each_block([&](const Layer* layer, const Block& block) {
    const std::string name = prefix + array_name(layer, block.name);
    if (block.role == Block::kVector) return state.add(name, block.in(buffer).flat());
    detail::StateArray& array = add_matrix(state, name, block.in(buffer).reshaped(block.cols));
    array.row_stride = sizeof(float);
    array.col_stride = sizeof(float) * block.cols;
  });
}

std::string array_name(const Layer* layer, const char* block) {
  if (layer == nullptr) return block;
  const std::string index = layer->index < 0 ? "" : '.' + std::to_string(layer->index);
  return layer->stack + index + '.' + block;
}

}  // namespace alula
