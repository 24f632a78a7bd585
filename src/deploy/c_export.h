#pragma once

#include <optional>
#include <string>

#include "alula/export.h"
#include "deploy/c_parts.h"
#include "policy/policy_data.h"
#include "tasks/task.h"

// The steps of export_c, for formats that are built around its C.

namespace alula {

/// The controller of the policy's task, if it has one that can feed the policy.
std::optional<Controller> find_controller(const PolicyData& data);

struct CText {
  std::string source;
  std::string header;
  ExportReport report;  // without files
};

CText translate_to_c(const Policy& policy, const std::string& name, ScratchMemory scratch);

}  // namespace alula
