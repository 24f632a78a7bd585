#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ops/backend.h"

namespace alula {

/// For a valid value of the key `device`. Throws ConfigError if this build or machine lacks it.
Backend open_device(std::string_view name);

/// Those that can be opened, in their order.
std::vector<std::string> gpu_names();

}  // namespace alula
