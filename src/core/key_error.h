#pragma once

#include <string>
#include <utility>
#include <vector>

#include "alula/errors.h"

namespace alula {

/// A ConfigError that knows the keys at fault, so that whoever read them can add their place.
struct KeyError : ConfigError {
  KeyError(std::vector<std::string> at_fault, const std::string& cause, std::string where = {})
      : ConfigError(where.empty() ? cause : where + ": " + cause),
        keys(std::move(at_fault)),
        place(std::move(where)) {}

  std::vector<std::string> keys;  // the likeliest first; a task's parameter is "env.NAME"
  std::string place;              // "FILE:LINE" or "FILE", once known
};

}  // namespace alula
