#pragma once

#include <span>

#include "core/settings.h"
#include "model/model.h"

namespace alula {

/// A run of layers of one kind. Its widths are the keys "actor_NAME" and "critic_NAME", and its
/// arrays are "NAME.0.…" and so on.
struct Stack {
  const char* name;
  const LayerKind& (*kind)();
  std::span<const int> Settings::*actor_widths;
  std::span<const int> Settings::*critic_widths;
};

/// In the order in which an input passes them. The side input joins before the last.
std::span<const Stack> stacks();

/// What follows the stacks.
Layer output_layer(int inputs, int outputs);

/// The networks that the settings describe. Their layers are kept in `objects`.
Model actor_model(const Settings& settings, int inputs, int outputs, Block free, Arena& objects);
Model critic_model(const Settings& settings, int inputs, int side_inputs, Arena& objects);

}  // namespace alula
