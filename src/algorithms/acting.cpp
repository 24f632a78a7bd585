#include "algorithms/acting.h"

#include <cmath>

#include "kernels/elementwise.h"

namespace alula {

Stepper::Stepper(const Network& network, const InputEncoder& encoder, int rows)
    : network_(network),
      encoder_(encoder),
      workspace_(network, rows, 1, Workspace::Use::kForward),
      scratch_(rows, encoder.size()),
      memory_(rows, network.memory_size()) {}

ConstMatrix Stepper::forward(const View& view) {
  input_ = encoder_.encode(view.observation, view.previous_action, scratch_.view());
  return network_.forward({input_, 1, view.starts, memory_.view()}, workspace_);
}

ExplorationNoise::ExplorationNoise(int rows, int action_size, double correlation, Random random)
    : correlation_(static_cast<float>(correlation)),
      random_(random),
      noise_(rows, action_size),
      fresh_(rows, action_size) {}

// x ← ρ x + √(1 − ρ²) ε keeps the variance at 1.
ConstMatrix ExplorationNoise::next(std::span<const std::uint8_t> starts) {
  kernels::gaussian_noise(random_.bits(), fresh_.flat());
  const ConstMatrix fresh = fresh_.view();
  if (correlation_ == 0) return fresh;
  const Matrix noise = noise_.view();
  const float renewal = std::sqrt(1 - correlation_ * correlation_);
  for (int r = 0; r < noise.rows; ++r) {
    for (int c = 0; c < noise.cols; ++c) {
      noise(r, c) =
          starts[r] != 0 ? fresh(r, c) : correlation_ * noise(r, c) + renewal * fresh(r, c);
    }
  }
  return noise;
}

void ExplorationNoise::list_state(StateList& state) {
  random_.list_state(state);
  noise_.add_to(state, "noise");
}

}  // namespace alula
