#pragma once

#include "stabilizer_types.h"

void powerDistribution(const control_t*, motors_thrust_uncapped_t*);
