/* The stabilizer's loop, the commander and the motors, as an out-of-tree controller meets them. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "bench.h"
#include "controller.h"
#include "debug.h"
#include "log.h"
#include "motors.h"
#include "power_distribution.h"
#include "supervisor.h"
#include "usec_time.h"

#define DEGREES 57.2957795f

extern const mock_log alula_logs[];

struct Bench bench;
static stabilizerStep_t tick = 1;

bool supervisorCanFly(void) { return !bench.is_disarmed; }
bool supervisorIsFlying(void) { return bench.is_flying; }
bool supervisorIsTumbled(void) { return bench.is_tumbled; }

void consolePrintf(const char* text) { snprintf(bench.console, sizeof bench.console, "%s", text); }

uint64_t usecTimestamp(void) {
  static uint64_t now;
  return now += 250;
}

float motorsCompensateBatteryVoltage(uint32_t motor, float thrust, float volts) {
  (void)motor;
  return bench.compensates_battery ? thrust * 4.2f / volts : thrust;
}

void powerDistribution(const control_t* control, motors_thrust_uncapped_t* thrusts) {
  static const float left[] = {-1, -1, 1, 1}, front[] = {1, -1, -1, 1}, ccw[] = {1, -1, 1, -1};
  for (int i = 0; i < 4; ++i) {
    if (control->controlMode == controlModeLegacy) {
      thrusts->list[i] = control->thrust +
                         (left[i] * control->roll + front[i] * control->pitch) / 2 +
                         ccw[i] * control->yaw;
    } else if (control->controlMode == controlModeForce && !bench.ignores_force_mode) {
      thrusts->list[i] = control->normalizedForces[i] * UINT16_MAX;
    }
  }
}

static point_t point(const float* v) { return (point_t){.x = v[0], .y = v[1], .z = v[2]}; }

static setpoint_t decode(const struct Packet* packet) {
  setpoint_t s = {0};
  if (packet->kind == kStopPacket) return s;
  s.position = point(packet->position);
  s.velocity = point(packet->velocity);
  s.acceleration = point(packet->acceleration);
  s.attitudeRate.yaw = DEGREES * packet->yaw_rate;
  s.mode.yaw = modeVelocity;
  switch (packet->kind) {
    case kHighLevelPacket:
      s.mode.x = s.mode.y = s.mode.z = s.mode.yaw = modeAbs;
      s.attitude.yaw = DEGREES * packet->yaw;
      break;
    case kFullStatePacket:
      s.mode.x = s.mode.y = s.mode.z = s.mode.quat = modeAbs;
      s.mode.yaw = modeDisable;
      s.attitudeQuaternion = (quaternion_t){.z = sinf(packet->yaw / 2), .w = cosf(packet->yaw / 2)};
      break;
    case kWorldVelocityPacket:
      s.mode.x = s.mode.y = s.mode.z = modeVelocity;
      break;
    case kHoverPacket:
      s.mode.x = s.mode.y = modeVelocity;
      s.mode.z = modeAbs;
      s.velocity_body = true;
      break;
    default:
      s.mode.roll = s.mode.pitch = modeAbs;
      s.mode.z = packet->kind == kHeightPacket ? modeAbs : modeDisable;
      s.thrust = packet->thrust * UINT16_MAX;
  }
  return s;
}

/* The firmware's pitch is positive with the nose up. */
static state_t estimate(void) {
  const float w = bench.quaternion[0], x = bench.quaternion[1];
  const float y = bench.quaternion[2], z = bench.quaternion[3];
  return (state_t){
      .attitude = {.roll = DEGREES * atan2f(2 * (w * x + y * z), 1 - 2 * (x * x + y * y)),
                   .pitch = -DEGREES * asinf(2 * (w * y - x * z)),
                   .yaw = DEGREES * atan2f(2 * (w * z + x * y), 1 - 2 * (y * y + z * z))},
      .attitudeQuaternion = {x, y, z, w},
      .position = point(bench.position),
      .velocity = point(bench.velocity)};
}

void mock_tick(void) {
  static control_t control;
  static motors_thrust_uncapped_t thrusts;
  const float* rate = bench.body_rate;
  const sensorData_t sensors = {.gyro = {DEGREES * rate[0], DEGREES * rate[1], DEGREES * rate[2]}};
  const setpoint_t setpoint = decode(&bench.packet);
  const state_t state = estimate();
  controllerOutOfTree(&control, &setpoint, &sensors, &state, tick++);
  powerDistribution(&control, &thrusts);
  for (int i = 0; i < 4; ++i) {
    const float ratio = motorsCompensateBatteryVoltage(i, thrusts.list[i], 3.7f);
    bench.duties[i] = fminf(fmaxf(ratio / UINT16_MAX, 0), 1);
  }
}

/* A variable of the log group alula, or -1. */
int mock_logged(const char* name) {
  for (const mock_log* log = alula_logs; log->name != 0; ++log) {
    if (strcmp(log->name, name) != 0) continue;
    return log->size == 1 ? *(const uint8_t*)log->address : *(const int32_t*)log->address;
  }
  return -1;
}
