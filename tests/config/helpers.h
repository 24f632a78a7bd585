#pragma once

#include <gmock/gmock.h>

#include <string>

#include "alula/errors.h"
#include "config/config_file.h"
#include "formats/file_support.h"

namespace alula {

inline Config parse(std::string_view text) { return parse_config(text, "run.toml"); }

/// The message of the ConfigError that `action` throws.
template <class Action>
std::string refusal(const Action& action) {
  return error_of<ConfigError>(action);
}

}  // namespace alula
