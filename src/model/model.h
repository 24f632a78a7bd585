#pragma once

#include <span>

#include "alula/state.h"
#include "model/layer.h"

namespace alula {

/// A list of layers, and where their arrays lie in one flat buffer. Each array starts on a cache
/// line; the gaps stay zero.
class Model {
 public:
  /// Completes the layers, which must outlive it. `free` is a vector outside them, such as PPO's
  /// log std, so that one optimiser serves the whole actor.
  explicit Model(std::span<Layer> layers, Block free = {});

  std::span<const Layer> layers() const { return layers_; }
  const Block& free() const { return free_; }
  std::size_t size() const { return size_; }
  int outputs() const { return layers_.empty() ? 0 : layers_.back().outputs; }
  int side_inputs() const { return side_inputs_; }
  int memory_size() const { return memory_size_; }

  /// visit(layer, block); the layer is null for the free vector.
  template <class Visit>
  void for_each_block(const Visit& visit) const {
    for (const Layer& layer : layers_) {
      for (const Block& block : layer.blocks) {
        if (block.name != nullptr) visit(&layer, block);
      }
    }
    if (free_.name != nullptr) visit(static_cast<const Layer*>(nullptr), free_);
  }

  /// Lists the blocks of `buffer`, with weights transposed into PyTorch's layout.
  void list_state(StateList& state, const char* prefix, float* buffer) const;

 private:
  void place(Block& block);

  std::span<const Layer> layers_;
  Block free_;
  std::size_t size_ = 0;
  int side_inputs_ = 0;
  int memory_size_ = 0;
};

/// As in files: "hidden.0.weight", "output.bias" or "log_std".
std::string array_name(const Layer* layer, const char* block);

}  // namespace alula
