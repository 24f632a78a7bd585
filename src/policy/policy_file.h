#pragma once

#include <string>
#include <string_view>

#include "alula/policy.h"

namespace alula {

/// What Policy::save writes.
std::string policy_to_bytes(const Policy& policy);

/// As Policy::load. `name` stands for the bytes in errors.
Policy policy_from_bytes(std::string_view bytes, const std::string& name);

}  // namespace alula
