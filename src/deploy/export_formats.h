#pragma once

#include <string>
#include <vector>

#include "alula/policy.h"

namespace alula {

/// A choice of `alula export --format`.
struct ExportFormat {
  std::string name;
  /// A usual name for its one file; empty if the path is a folder.
  std::string file_name;
  /// Returns the files. Throws WriteError, or ConfigError before writing if the policy is unfit.
  std::vector<std::string> (*write)(const Policy& policy, const std::string& path);
};

/// The formats beside C and ONNX.
std::vector<ExportFormat> plugged_in_formats();

/// C, ONNX, and then those.
std::vector<ExportFormat> all_export_formats();

/// Throws ConfigError, with the choices, if there is no such format.
ExportFormat require_export_format(const std::string& name);

}  // namespace alula
