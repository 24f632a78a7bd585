#include "model/architecture.h"

#include <algorithm>

namespace alula {

const LayerKind& dense_layer();
const LayerKind& gru_layer();

namespace {

constexpr std::array kStacks = {
    Stack{"encoder", dense_layer, &Settings::actor_encoder, &Settings::critic_encoder},
    Stack{"gru", gru_layer, &Settings::actor_gru, &Settings::critic_gru},
    Stack{"hidden", dense_layer, &Settings::actor_hidden, &Settings::critic_hidden},
};

std::span<Layer> make_layers(const Settings& settings, bool is_actor, int inputs, int side_inputs,
                             int outputs, Arena& objects) {
  const auto widths_of = [&](const Stack& stack) {
    return settings.*(is_actor ? stack.actor_widths : stack.critic_widths);
  };
  std::size_t count = 1;
  for (const Stack& stack : kStacks) count += widths_of(stack).size();
  const std::span<Layer> layers = objects.array<Layer>(count);
  if (layers.empty()) return layers;

  const Activation f =
      find_activation(is_actor ? settings.actor_activation : settings.critic_activation)
          .value_or(Activation::kNone);
  const bool layer_norm = !is_actor && settings.critic_layer_norm;
  Multiplier multiplier = settings.precision == "bf16" ? Multiplier::kBf16 : Multiplier::kFp32;
  if (settings.blas) multiplier = Multiplier::kBlas;

  Layer* next = layers.data();
  for (const Stack& stack : kStacks) {
    int index = 0;
    for (const int width : widths_of(stack)) {
      *next++ = {&stack.kind(), stack.name, index++, std::exchange(inputs, width), width, f, 0,
                 layer_norm,    multiplier};
    }
  }
  *next = output_layer(inputs, outputs);
  Layer& joint = *(next - widths_of(kStacks.back()).size());
  joint.side_inputs = side_inputs;
  joint.inputs += side_inputs;
  return layers;
}

}  // namespace

std::span<const Stack> stacks() { return kStacks; }

Layer output_layer(int inputs, int outputs) {
  return {&dense_layer(), "output", -1, inputs, outputs};
}

Model actor_model(const Settings& settings, int inputs, int outputs, Block free, Arena& objects) {
  return Model(make_layers(settings, true, inputs, 0, outputs, objects), free);
}

Model critic_model(const Settings& settings, int inputs, int side_inputs, Arena& objects) {
  return Model(make_layers(settings, false, inputs, side_inputs, std::max(settings.critic_atoms, 1),
                           objects));
}

}  // namespace alula
