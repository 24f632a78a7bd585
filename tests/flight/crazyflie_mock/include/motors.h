#pragma once

#include <stdint.h>

float motorsCompensateBatteryVoltage(uint32_t motor, float thrust, float volts);
