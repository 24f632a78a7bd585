#pragma once

#include <string>

namespace alula {

/// The cores' worth of time that control groups allow, or infinity. Tests give another `root`.
double cpu_quota(const std::string& root = "");

/// The bytes that control groups allow, or infinity.
double memory_limit(const std::string& root = "");

/// The cores that this process may use, given its affinity and its container's quota.
int available_cores();

/// The machine's memory in bytes, or its container's limit if that is lower.
double available_memory();

}  // namespace alula
