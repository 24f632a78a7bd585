#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "policy/policy_data.h"

namespace alula {

/// A policy's network as the pieces of C that templates/policy.c.in puts around arithmetic.c.in.
struct CNetwork {
  std::vector<float> constants;
  std::string constants_text;
  std::string scratch_text;  // declarations
  std::string layers_text;   // statements
  std::int64_t scratch_floats = 0;
};

CNetwork translate_network(const PolicyData& data);

}  // namespace alula
