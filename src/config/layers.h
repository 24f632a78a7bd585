#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "alula/config.h"
#include "core/settings.h"

namespace alula {

/// `base` with all that `top` sets. A shared key in `top` also unsets `base`'s prefixed ones.
Config lay_over(Config base, const Config& top);

/// The file presets/TASK/ALGORITHM.toml, if there is one.
std::optional<Config> find_preset(std::string_view task, std::string_view algorithm);

/// `config` over presets/gymnasium/ for its algorithm, unless it says `preset = false`. Pass the
/// result to a Trainer with the environment, or to resolve_for_own_env.
/// `has_goals` may have to make an environment, so it is asked only where that would matter.
Config with_gymnasium_preset(const Config& config, const std::function<bool()>& has_goals = {});

/// As Config::resolved, for an environment that the user supplies: `task` is only a label, no
/// task's preset applies, and `env` is passed on unchecked.
Config resolve_for_own_env(const Config& config);

/// Its text and lists last as long as the process.
Settings make_settings(const Config& resolved);

/// One of an algorithm's messages, with each "{key}" replaced by that key's value.
std::string with_values(const char* message, const Settings& settings);

}  // namespace alula
