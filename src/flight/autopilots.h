#pragma once

#include "deploy/export_formats.h"

namespace alula {

/// The files that autopilots take a policy in.
std::vector<ExportFormat> autopilot_formats();

}  // namespace alula
