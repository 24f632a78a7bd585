#pragma once

#include <optional>

#include "flight/identify/fit_regression.h"

namespace alula::flight::fitting {

/// The standard deviation of one sample of one axis in flight, vibration included. Nothing if no
/// log has the sensor at a rate at which noise can be told from motion.
std::optional<Estimate> sensor_noise(const std::vector<Block>& blocks, Series FlightLog::*sensor);

}  // namespace alula::flight::fitting
