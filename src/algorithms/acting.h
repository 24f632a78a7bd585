#pragma once

#include <cmath>

#include "algorithms/learner.h"
#include "core/matrix_state.h"

namespace alula {

/// Runs a network one step at a time on every environment, and keeps its memory between steps.
class Stepper {
 public:
  Stepper(const Network& network, const InputEncoder& encoder, int rows, Resources& resources)
      : network_(network),
        encoder_(encoder),
        scratch_(resources.memory.charge(Arena::kEnvironments).matrix(rows, encoder.size())),
        memory_(resources.memory.matrix(rows, network.model().memory_size())),
        workspace_(network.model(), rows, 1, Workspace::Use::kForward, resources) {}

  /// Leaves the memory as it is.
  ConstMatrix forward(const ObservationBatch& seen) {
    return forward(encoder_.encode(seen.observation, seen.previous_action, scratch_), seen.starts);
  }
  ConstMatrix forward(ConstMatrix encoded, std::span<const std::uint8_t> starts) {
    return network_.forward({encoded, 1, starts, memory_}, workspace_);
  }

  /// Keeps the memory that the last forward pass led to.
  void commit() { network_.copy_memory(workspace_, memory_); }

  ConstMatrix memory() const { return memory_; }

  void list_state(StateList& state) { add_matrix(state, "memory", memory_); }

 private:
  const Network& network_;
  const InputEncoder& encoder_;
  Matrix scratch_;
  Matrix memory_;
  Workspace workspace_;
};

/// Standard normal noise for each agent's action, correlated from step to step within an episode.
class ExplorationNoise {
 public:
  ExplorationNoise(const Learner& learner, int group, Arena& memory)
      : device_(learner.device),
        correlation_(static_cast<float>(learner.settings.noise_correlation)),
        random_(learner.stream("exploration", group)),
        noise_(memory.charge(Arena::kEnvironments)
                   .matrix(learner.problem.actor_rows(), learner.problem.action)),
        fresh_(memory.matrix(noise_.rows, noise_.cols)) {}

  // x ← ρ x + √(1 − ρ²) ε keeps the variance at 1.
  ConstMatrix next(std::span<const std::uint8_t> starts) {
    device_.gaussian_noise(random_.bits(), fresh_.flat());
    if (correlation_ == 0) return fresh_;
    const float renewal = std::sqrt(1 - correlation_ * correlation_);
    device_.for_each(noise_.rows, noise_.cols,
                     [=, x = noise_, fresh = fresh_, kept = correlation_](int r, int c) {
                       x(r, c) =
                           starts[r] != 0 ? fresh(r, c) : kept * x(r, c) + renewal * fresh(r, c);
                     });
    return noise_;
  }

  void list_lasting_state(StateList& state) { state.add("exploration", random_); }
  void list_passing_state(StateList& state) { add_matrix(state, "exploration.noise", noise_); }

 private:
  Device& device_;
  float correlation_;
  Random random_;
  Matrix noise_;
  Matrix fresh_;
};

}  // namespace alula
