#include "flight/autopilots.h"

#include "flight/crazyflie/app.h"
#include "flight/px4/raptor.h"

namespace alula {

std::vector<ExportFormat> autopilot_formats() {
  return {
      {"px4-raptor", "policy.tar", raptor::export_file},
      {"crazyflie", "", crazyflie::export_app},
  };
}

}  // namespace alula
