/* The members that a controller uses, under the firmware's names. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define STABILIZER_NR_OF_MOTORS 4

typedef uint32_t stabilizerStep_t;

typedef struct {
  float x, y, z;
} Axis3f;

typedef struct {
  uint32_t timestamp;
  float x, y, z;
} point_t;

typedef struct {
  uint32_t timestamp;
  float roll, pitch, yaw;
} attitude_t;

typedef struct {
  float x, y, z, w;
} quaternion_t;

typedef struct {
  Axis3f acc, gyro;
} sensorData_t;

typedef struct {
  attitude_t attitude;
  quaternion_t attitudeQuaternion;
  point_t position, velocity;
} state_t;

typedef enum { modeDisable, modeAbs, modeVelocity } stab_mode_t;

typedef struct {
  attitude_t attitude, attitudeRate;
  quaternion_t attitudeQuaternion;
  float thrust;
  point_t position, velocity, acceleration;
  bool velocity_body;
  struct {
    stab_mode_t x, y, z, roll, pitch, yaw, quat;
  } mode;
} setpoint_t;

typedef enum { controlModeLegacy, controlModeForceTorque, controlModeForce } control_mode_t;

typedef struct {
  union {
    struct {
      int16_t roll, pitch, yaw;
      float thrust;
    };
    float normalizedForces[STABILIZER_NR_OF_MOTORS];
  };
  control_mode_t controlMode;
} control_t;

typedef union {
  int32_t list[STABILIZER_NR_OF_MOTORS];
} motors_thrust_uncapped_t;
