#pragma once

#include <array>
#include <cmath>
#include <string_view>

#include "alula/state.h"
#include "core/arena.h"
#include "core/meter.h"

namespace alula {

/// Those of an optimiser come in threes, which Learner::log_step relies on.
inline constexpr auto kStatNames =
    std::to_array<std::string_view>({"actor_loss",          "actor_grad_norm",
                                     "actor_learning_rate", "critic_loss",
                                     "critic_grad_norm",    "critic_learning_rate",
                                     "mean_value",          "entropy",
                                     "action_std",          "alpha",
                                     "alpha_loss",          "kl",
                                     "clip_fraction",       "explained_variance",
                                     "imitation/error",     "imitation/norm",
                                     "imitation/rl_norm",   "imitation/weight",
                                     "imitation/ratio",     "imitation/capped",
                                     "imitation/fell_back"});

/// One of those names, looked up while compiling.
struct Stat {
  consteval Stat(const char* name) {  // implicit, so that kernels can name it in place
    while (kStatNames[index] != name) ++index;
  }
  std::size_t index = 0;
};

/// The figures that training logs. They lie on the device, where kernels add to them.
struct Stats {
  /// So that tasks side by side may each add to their own.
  struct alignas(kCacheLine) Line {
    Meter meter;
  };

  /// A number that is not finite belongs to an update that will not be made.
  ALULA_ON_DEVICE void add(Stat stat, double value) {
    if (std::isfinite(value)) lines[stat.index].meter.add(value);
  }

  void list_state(StateList& state) {
    for (std::size_t i = 0; i < lines.size(); ++i) state.add(kStatNames[i], lines[i].meter.state());
  }

  std::array<Line, kStatNames.size()> lines{};
};

}  // namespace alula
