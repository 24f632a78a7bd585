#pragma once

#include "stabilizer_types.h"

void controllerOutOfTreeInit(void);
bool controllerOutOfTreeTest(void);
void controllerOutOfTree(control_t*, const setpoint_t*, const sensorData_t*, const state_t*,
                         stabilizerStep_t);
