#include "flight/autopilots.h"

#include "flight/crazyflie/app.h"

namespace alula {

std::vector<ExportFormat> autopilot_formats() { return {{"crazyflie", "", export_crazyflie_app}}; }

}  // namespace alula
