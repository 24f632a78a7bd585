#pragma once

#include <string>
#include <vector>

#include "alula/policy.h"

namespace alula::crazyflie {

/// Writes a multirotor policy as an out-of-tree app of the Crazyflie firmware, and returns the
/// files written. Throws WriteError, or ConfigError before writing anything.
std::vector<std::string> export_app(const Policy& policy, const std::string& folder);

}  // namespace alula::crazyflie
