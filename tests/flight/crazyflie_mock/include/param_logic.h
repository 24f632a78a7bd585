#pragma once

#include <stdint.h>

typedef struct {
  uint16_t id;
} paramVarId_t;

#define PARAM_VARID_IS_VALID(variable) ((variable).id != UINT16_MAX)

paramVarId_t paramGetVarId(const char* group, const char* name);
void paramSetInt(paramVarId_t, int);
