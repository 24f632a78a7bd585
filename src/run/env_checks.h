#pragma once

#include <cstdint>

#include "alula/env.h"
#include "policy/policy_data.h"
#include "tasks/env_buffers.h"

namespace alula {

/// Throws ConfigError unless the environment describes itself consistently.
void check_spec(const Env& env);

/// A warning if the action's bounds seem to stand for none, or nothing.
std::string doubt_about_bounds(const EnvSpec& spec);

/// Throws ConfigError unless the policy can act in such an environment. `role` names the policy.
void check_fit(const PolicyData& policy, const EnvSpec& spec, const char* role);

/// Throw TrainingError, with the environment, step and element, for a number that is not finite.
void check_observations(const EnvBuffers& output, const EnvSpec& spec, std::int64_t step);
void check_step(const EnvBuffers& output, const EnvSpec& spec, std::int64_t step);

}  // namespace alula
