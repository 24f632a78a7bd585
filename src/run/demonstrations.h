#pragma once

#include "algorithms/learner.h"
#include "alula/detail/bindings.h"
#include "run/staging.h"

namespace alula {

/// The room that they take in a replay buffer. Throws ConfigError unless they fit the environment.
int demonstration_slots(const detail::Demonstrations& shown, const EnvSpec& spec);

void show_demonstrations(const detail::Demonstrations& shown, const EnvSpec& spec, Learner& learner,
                         Staging& staging);

}  // namespace alula
