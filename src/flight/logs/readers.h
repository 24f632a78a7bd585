#pragma once

#include "flight/logs/flight_log.h"

namespace alula::flight::log_reading {

FlightLog read_px4_log(const ByteSource& source);
FlightLog read_crazyflie_log(const ByteSource& source);
FlightLog read_csv_log(const ByteSource& source);

}  // namespace alula::flight::log_reading
