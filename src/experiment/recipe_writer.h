#pragma once

#include <cstdint>
#include <vector>

#include "alula/trainer.h"

namespace alula {

/// With the keys that mean nothing on a microcontroller at their plain values.
Config for_microcontroller(Config config);

/// What <alula/learner.h> needs to train as that new trainer would. Throws ConfigError if it
/// cannot.
std::vector<std::uint32_t> recipe_of(const Trainer& trainer);

}  // namespace alula
