#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "alula/policy.h"

namespace alula {

/// What `export_c` wrote, and what it needs on a 32-bit microcontroller.
struct ExportReport {
  std::vector<std::string> files;
  std::int64_t flash_bytes = 0;    ///< The constants, and an allowance for optimised code.
  std::int64_t ram_bytes = 0;      ///< The caller's state, and an allowance for the stack.
  std::int64_t multiply_adds = 0;  ///< Per step.
  bool has_controller = false;     ///< Whether the files hold the task's controller too.
};

/// Writes the policy as C99 to `name`.c and `name`.h in `folder`, which is created if need be.
/// `name` also starts every identifier. Throws ConfigError for a bad name or for weights that
/// could overflow a float, or WriteError.
ExportReport export_c(const Policy& policy, const std::string& folder,
                      const std::string& name = "policy");

/// Writes the policy as an ONNX model, in a folder that is created if need be. Throws WriteError.
void export_onnx(const Policy& policy, const std::string& path);

/// Writes the policy in any format of `alula export`, and returns the files. `path` is a folder or
/// a file, as the format has it. Throws ConfigError for an unknown format or a policy that does not
/// fit it, or WriteError.
std::vector<std::string> export_as(const Policy& policy, const std::string& path,
                                   const std::string& format);

}  // namespace alula
