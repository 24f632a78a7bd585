#pragma once

#include <string>
#include <string_view>

#include "alula/config.h"
#include "config/keys.h"
#include "formats/value.h"

namespace alula {

/// `value` as the key's type: 1e6 for a whole number, "0.99" for a number, "ReLU" for "relu".
/// Throws ConfigError for a wrong type or a value out of range.
Value checked_value(const Key& key, const Value& value);

/// Sets a key, or with "env.NAME" a task parameter. Throws ConfigError and then changes nothing.
void set_value(Config& config, std::string_view name, const Value& value);

/// Says what to write instead of a name that is not a key. `algorithm` may be empty.
std::string describe_unknown_key(std::string_view name, std::string_view algorithm);

/// Throws ConfigError if a key of another algorithm is set.
void require_keys_of(std::string_view algorithm, const Config& config);

}  // namespace alula
