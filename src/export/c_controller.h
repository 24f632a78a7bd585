#pragma once

#include "export/text.h"
#include "policy/policy_data.h"

namespace alula {

/// Adds what the controller's templates need, if this is a quadrotor policy that can have one.
bool add_controller_fields(const PolicyData& data, TemplateFields& fields);

}  // namespace alula
