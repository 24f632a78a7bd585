#include "flight/autopilots.h"

namespace alula {

std::vector<ExportFormat> autopilot_formats() { return {}; }

}  // namespace alula
