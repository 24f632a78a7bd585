#pragma once

#include <map>
#include <string>

#include "alula/config.h"

namespace alula::sweep {

/// Each key that a result depends on, bar the seed, with its value as TOML.
using Keys = std::map<std::string, std::string>;
Keys keys_of(const Config& config);

/// Keys as one text, and back.
std::string pack(const Keys& keys);
Keys unpack(const std::string& text);

/// The configuration that `keys` stand for, over no preset and under `changes`. A key that came
/// with a later release than the one that stored them takes its default. Throws ConfigError.
Config config_from(const Keys& keys, const Config& changes = {});

/// Such as "'gamma' is 0.9 there and 0.99 here", or empty.
std::string describe_difference(const Keys& there, const Keys& here);

}  // namespace alula::sweep
