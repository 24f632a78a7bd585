#pragma once

#include <memory>

#include "algorithms/off_policy.h"

namespace alula {

std::unique_ptr<OffPolicy> make_sac(Agent& agent);

}  // namespace alula
