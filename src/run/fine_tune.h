#pragma once

#include "algorithms/learner.h"
#include "alula/config.h"
#include "alula/env.h"
#include "policy/policy_data.h"

// Starting a run from a saved policy. The critic starts afresh.

namespace alula {

/// Sets the keys that describe the actor to the policy's, unless the user has set them.
void adopt_architecture(const PolicyData& policy, Config& config);

/// The same for the file that `initial_policy` names, if any. Call it before a preset is applied.
Config with_initial_architecture(Config config);

/// Copies the weights and the normaliser. Throws ConfigError, naming the key, if they do not fit.
void start_from(const PolicyData& policy, const EnvSpec& spec, const Config& config,
                Learner& learner);

}  // namespace alula
