#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "alula/env.h"

namespace alula {

/// Owns all that an Env writes, for stepping one outside a Trainer.
struct EnvBuffers {
  std::vector<float> observation, privileged, reward, final_observation, final_privileged, metrics;
  std::vector<std::uint8_t> active, terminated, truncated, skipped;

  /// Only built-in and differentiable tasks can leave the privileged observation out.
  explicit EnvBuffers(const Env& env, bool with_privileged = true)
      : EnvBuffers(env.spec(), env.size(), with_privileged) {}

  EnvBuffers(const EnvSpec& spec, std::size_t count, bool with_privileged) {
    observation.resize(count * spec.agents * spec.observation_size);
    privileged.resize(with_privileged ? count * spec.privileged_size : 0);
    final_observation = observation;
    final_privileged = privileged;
    reward.resize(count);
    metrics.resize(count * spec.metrics.size());
    active.resize(count * spec.agents);
    terminated.resize(count);
    truncated = skipped = terminated;
  }

  void reset(Env& env, std::uint64_t seed) { env.reset(seed, fresh_output()); }
  void step(Env& env, std::span<const float> actions) { env.step(actions, fresh_output()); }

  /// From the `index`th of the equal parts of a larger batch.
  void copy_part(const EnvBuffers& whole, std::size_t index) {
    const auto take = [&](auto... members) {
      (std::copy_n((whole.*members).data() + index * (this->*members).size(),
                   (this->*members).size(), (this->*members).data()),
       ...);
    };
    using Self = EnvBuffers;
    take(&Self::observation, &Self::privileged, &Self::reward, &Self::final_observation,
         &Self::final_privileged, &Self::metrics, &Self::active, &Self::terminated,
         &Self::truncated, &Self::skipped);
  }

  bool has_ended(std::size_t i) const { return terminated[i] != 0 || truncated[i] != 0; }

 private:
  EnvOutput fresh_output() {
    std::fill(active.begin(), active.end(), 1);
    for (auto* flags : {&terminated, &truncated, &skipped}) {
      std::fill(flags->begin(), flags->end(), 0);
    }
    return {observation, privileged,        active,           reward,  terminated,
            truncated,   final_observation, final_privileged, metrics, skipped};
  }
};

}  // namespace alula
