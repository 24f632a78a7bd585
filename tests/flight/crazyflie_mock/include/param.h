#pragma once

#include <stdint.h>

#define PARAM_UINT8 uint8_t
#define PARAM_GROUP_START(group)
#define PARAM_ADD(type, name, address) type* const mock_parameter_##name = address;
#define PARAM_GROUP_STOP(group)
