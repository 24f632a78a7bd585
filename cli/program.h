#pragma once

#include "alula/detail/commands.h"

namespace alula::cli {

using detail::Hooks;

/// The whole `alula` program. Returns its exit status, and throws nothing that derives from
/// std::exception. It handles signals until it returns.
int run(int argc, const char* const* argv, const Hooks& hooks = {});

}  // namespace alula::cli
