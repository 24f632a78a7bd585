#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <vector>

#include "alula/policy.h"

/// PX4's module mc_raptor. Its firmware fixes the network's shape, and a file gives the weights.
namespace alula::raptor {

constexpr int kInputs = 22;  // the last of which are the previous outputs
constexpr int kWidth = 16;
constexpr int kOutputs = 4;

/// For each of the module's outputs, the policy's action. Throws ConfigError, with the reasons and
/// the command that trains another, unless the module would run the policy as it was trained.
std::array<std::size_t, kOutputs> require_fit(const PolicyData& data);

/// Writes the module's policy.tar.
std::vector<std::string> export_file(const Policy& policy, const std::string& path);

}  // namespace alula::raptor
