#pragma once

#include <functional>
#include <memory>
#include <string>

#include "alula/env.h"
#include "alula/parameters.h"

namespace alula::cli {

/// What the program that pip installs adds to the plain one.
struct Hooks {
  /// `count` instances of a Gymnasium environment, with `[env]` as its keywords. Throws ConfigError
  /// for an unknown id or keyword.
  std::function<std::unique_ptr<Env>(const std::string& id, int count, const Parameters& keywords)>
      make_env{};
};

/// The whole `alula` program. Returns its exit status, and throws nothing that derives from
/// std::exception. It handles signals until it returns.
int run(int argc, const char* const* argv, const Hooks& hooks = {});

}  // namespace alula::cli
