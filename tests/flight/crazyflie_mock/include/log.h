#pragma once

#include <stdint.h>

/* A type is its size here, and must be that of the variable. */
#define LOG_UINT8 1
#define LOG_UINT32 4

typedef struct {
  const char* name;
  const volatile void* address;
  int size;
} mock_log;

#define LOG_GROUP_START(group) const mock_log group##_logs[] = {
#define LOG_ADD(type, name, address) \
  {#name, address, sizeof(char[sizeof *(address) == type ? type : -1])},
#define LOG_GROUP_STOP(group) \
  { 0 }                       \
  }                           \
  ;
