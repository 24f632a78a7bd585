#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "alula/config.h"

namespace alula {

/// A resolved Config as plain values. A key that was left to another holds that key's value (even
/// one of another algorithm, such as SAC's critic_tau), and an automatic one holds NaN.
struct Settings {
#define ALULA_KEY(type, name, used_by, fallback, allowed, help) type name{};
#include "alula/config_keys.h"
#undef ALULA_KEY

  bool is_recurrent() const { return !actor_gru.empty() || !critic_gru.empty(); }
};

Settings make_settings(const Config& resolved);

/// As Config::resolved, for an environment that the user supplies: `task` is only a label, no
/// task's preset applies, and `env` is passed on unchecked.
Config resolve_for_own_env(const Config& config);

}  // namespace alula
