#pragma once

namespace alula {

/// The cores that this process may use, given its affinity and its container's quota.
int available_cores();

/// The machine's memory in bytes, or its container's limit if that is lower.
double available_memory();

}  // namespace alula
