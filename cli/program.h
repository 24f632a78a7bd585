#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "alula/env.h"
#include "alula/parameters.h"

namespace alula::cli {

using EnvMetadata = std::map<std::string, std::string>;

/// What the program that pip installs adds to the plain one.
struct Hooks {
  /// `count` instances of a Gymnasium environment, with `[env]` as its keywords. Throws ConfigError
  /// for an unknown id or keyword. `trained` is the EnvSpec::metadata that a run has stored, if
  /// any.
  std::function<std::unique_ptr<Env>(const std::string& id, int count, const Parameters& keywords,
                                     const EnvMetadata& trained)>
      make_env{};
};

/// The whole `alula` program. Returns its exit status, and throws nothing that derives from
/// std::exception. It handles signals until it returns.
int run(int argc, const char* const* argv, const Hooks& hooks = {});

}  // namespace alula::cli
