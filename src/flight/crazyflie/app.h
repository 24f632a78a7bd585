#pragma once

#include <string>
#include <vector>

#include "alula/policy.h"

namespace alula {

/// Writes a multirotor policy as an out-of-tree app of the Crazyflie firmware, and returns the
/// files. Throws WriteError, or ConfigError before writing if the policy does not fit.
std::vector<std::string> export_crazyflie_app(const Policy& policy, const std::string& folder);

}  // namespace alula
